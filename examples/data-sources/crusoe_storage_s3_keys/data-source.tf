resource "crusoe_storage_s3_key" "backup" {
  alias     = "backup"
  expire_at = "2027-01-01T00:00:00Z"
}

data "crusoe_storage_s3_keys" "all" {
  depends_on = [crusoe_storage_s3_key.backup]
}

output "keys_that_expire" {
  value = [for key in data.crusoe_storage_s3_keys.all.keys : key.alias if key.expire_at != null]
}
