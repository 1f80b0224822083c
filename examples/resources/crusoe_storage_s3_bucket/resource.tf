resource "crusoe_storage_s3_bucket" "checkpoints" {
  name               = "checkpoints"
  location           = "us-east1-a"
  versioning_enabled = true
  tags               = { team = "ml" }
}
