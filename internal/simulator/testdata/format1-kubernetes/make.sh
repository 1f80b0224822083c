#!/bin/sh
# How release 0.1.0, on PATH as crusoe, made this world and said what it holds. It has a GPU leak with
# pods backing off, a drain held by a budget, a rollout half done, pods of a deleted Node, and a running Job.
set -eu
export CRUSOE_SIM_DIR=world
crusoe kubernetes clusters create --name demo --location us-east1-a --cluster-version 1.35
crusoe kubernetes nodepools create --cluster-name demo --name gpu --type l40s-48gb.10x --count 1
crusoe kubernetes nodepools create --cluster-name demo --name cpu --type c1a.8x --count 4
crusoe sim workload apply -f apps.yaml --cluster-name demo
crusoe sim fault add gpu_leak
crusoe sim event rollout_restart infer --advance 5m
crusoe sim event drain "$(crusoe sim status --json | jq -r '.clusters[0].pods[] | select(.name == "db-0").node')"
crusoe sim event rollout_restart web --advance 1m
crusoe sim event delete_node "$(crusoe sim status --json | jq -r '.clusters[0].pods[] | select(.name == "db-2").node')" --advance 10s
crusoe sim status --json | jq -c . >status.json
rm world/.gitignore

cp -r world later
CRUSOE_SIM_DIR=later crusoe sim advance 15m
CRUSOE_SIM_DIR=later crusoe sim status --json | jq -c . >status-after-15m.json
rm -r later
