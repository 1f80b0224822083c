resource "crusoe_storage_s3_key" "trainer" {
  alias = "trainer"
}
