resource "crusoe_storage_s3_bucket" "logs" {
  name     = "logs"
  location = "us-east1-a"
}

data "crusoe_storage_s3_buckets" "all" {
  depends_on = [crusoe_storage_s3_bucket.logs]
}

output "unversioned_buckets" {
  value = [for bucket in data.crusoe_storage_s3_buckets.all.buckets : bucket.name if !bucket.versioning_enabled]
}
