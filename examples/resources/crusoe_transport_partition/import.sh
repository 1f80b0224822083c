# By ID, in the provider's project. For another project, give "$ID,$PROJECT_ID".
terraform import crusoe_transport_partition.training "$ID"
