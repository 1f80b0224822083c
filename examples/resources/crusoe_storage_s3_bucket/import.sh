# By ID, in the provider's project. For another project, give "$ID,$PROJECT_ID".
terraform import crusoe_storage_s3_bucket.checkpoints "$ID"
