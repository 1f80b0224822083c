resource "crusoe_storage_disk" "datasets" {
  name     = "datasets"
  location = "us-east1-a"
  type     = "shared-volume"
  size     = "1TiB"
}
