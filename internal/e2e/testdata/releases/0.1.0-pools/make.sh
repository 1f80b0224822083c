#!/bin/sh
# How this state, world and status.json were made, with release 0.1.0 installed and its crusoe on PATH.
# Each generation has a pool that was created, one that was imported, and one that moved over from Crusoe's provider.
set -eu
export CRUSOE_SIM_DIR=world
crusoe sim set generation 1
terraform apply -auto-approve -target crusoe_kubernetes_cluster.v1
crusoe sim set generation 2
terraform apply -auto-approve

reimport() {
	id=$(echo "$1.id" | terraform console | tr -d '"')
	terraform state rm "$1"
	terraform import "$1" "$id"
}
reimport 'crusoe_kubernetes_node_pool.v1["imported"]'
reimport 'crusoe_kubernetes_node_pool.v2["imported"]'
reimport crusoe_kubernetes_cluster.v2

# Crusoe's provider cannot make simulated pools, so these get the shape of its state: no private part, none of our
# own attributes, and "" for a taint with no value.
jq '(.resources[].instances[] | select(.index_key == "vendor")) |=
  (del(.private, .attributes.timeouts, .attributes.min_ready_nodes, .attributes.name_prefix) | .attributes.node_taints[].value = "")' \
	terraform.tfstate >moved.tfstate
mv moved.tfstate terraform.tfstate
terraform apply -auto-approve
terraform plan -detailed-exitcode

crusoe sim status --json >status.json
rm -f world/.gitignore terraform.tfstate*.backup
