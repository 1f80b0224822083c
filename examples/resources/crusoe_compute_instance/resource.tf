resource "crusoe_storage_disk" "home" {
  name     = "home"
  location = "us-east1-a"
  size     = "100GiB"
}

resource "crusoe_compute_instance" "bastion" {
  name     = "bastion"
  type     = "c1a.2x"
  location = "us-east1-a"
  image    = "ubuntu22.04:latest"
  ssh_key  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA example"

  disks              = [{ id = crusoe_storage_disk.home.id, attachment_type = "data", mode = "read-write" }]
  network_interfaces = [{ public_ipv4 = { type = "static" } }]
}

output "bastion_address" {
  value = crusoe_compute_instance.bastion.network_interfaces[0].public_ipv4.address
}
