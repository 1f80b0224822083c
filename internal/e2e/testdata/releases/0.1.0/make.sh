#!/bin/sh
# How this release's state, world and status.json were made, with its provider installed and crusoe on PATH.
set -eu
export CRUSOE_SIM_DIR=world
terraform apply -auto-approve
crusoe sim capacity set l40s-48gb.10x 1
crusoe sim event rollout_restart deployment/infer --advance 1m
crusoe kubernetes nodepools update infer --count 2
crusoe sim event hardware_fault train --advance 2m
crusoe sim fault add join_failure --times 1
crusoe sim event stop_vm "$(crusoe compute vms list | awk '/h100/ { name = $1 } END { print name }')" --advance 1m
crusoe sim status --json >status.json
rm -f world/.gitignore terraform.tfstate.backup
