package e2e_test

import (
	"strings"
	"testing"
)

var batched = pool.With("batch_size", "1")

func TestARetriedRotationTakesNoGoodNode(t *testing.T) {
	f := newV1Fleet(t, batched)
	f.run("crusoe sim fault add join_failure")
	f.configure(batched.With("version", newVersion))
	f.run("! "+apply, "only 2 of 3 nodes have joined")
	for range 2 {
		f.run("! "+apply, "Rotation resumes", "have not come back, so no other was touched")
		f.wantReady(2)
	}
	f.run("crusoe sim fault clear")
	f.run(apply)
	f.wantReady(3)
	if outdated := f.pool().Outdated(); outdated > 0 {
		t.Errorf("%d nodes are outdated", outdated)
	}
}

func TestARotationWhoseLastBatchIsLostFails(t *testing.T) {
	gpu := pool.With("instance_count", "2", "batch_size", "2")
	f := newV1Fleet(t, gpu)
	f.run("crusoe sim fault add join_failure")
	f.configure(gpu.With("version", newVersion))
	f.run("! "+apply, "only 0 of 2 nodes have joined")
	f.run("! "+emptyPlan, "Rotation resumes")
}

func TestAPlanSaysWhatARotationWillDo(t *testing.T) {
	gpu := batched.With("instance_count", "4")
	f := newV1Fleet(t, gpu)
	f.configure(gpu.With("requested_node_labels", `{ a = "b" }`, "timeouts", `block update = "19m"`))
	f.run(plan, "replaces its 4 running nodes, 1 at a time", "goes down to 3 nodes", "takes 20m", "over the timeout of 19m")

	f.configure(gpu.With("version", "terraform_data.later.output"),
		`resource "terraform_data" "later" { input = `+newVersion+" }\n")
	f.run(plan, "known only after apply changes, node pool \"gpu\" replaces its 4 running nodes")

	f.configure(gpu.With("instance_count", "2", "version", newVersion))
	text := f.run(apply, "replaces its 4 running nodes", "2 are over the count of 2", "goes down to 1 node")
	if strings.Contains(text, "keeps its 4 nodes") {
		t.Error(text)
	}
	f.wantReady(2)
}

func TestARotationOfMoreThanAnHourSucceeds(t *testing.T) {
	gpu := batched.With("instance_count", "13")
	f := newV1Fleet(t, gpu)
	f.configure(gpu.With("version", newVersion))
	f.run(apply, "takes 1h5m")
	f.run(emptyPlan)
}

func TestAnApplyNamesTheBudgetThatItBroke(t *testing.T) {
	f := newV1Fleet(t, batched)
	f.write("app.yaml", `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep-web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`)
	f.run("crusoe sim workload apply -f app.yaml --cluster-name c")
	f.configure(batched.With("version", newVersion))
	f.run(apply, "Warning: Disruption budget was broken", "keep-web")
}

func TestAGatedRotationSaysSoAndKeepsTheChange(t *testing.T) {
	f := newV1Fleet(t, batched)
	vms := f.pool().InstanceIDs
	f.run("crusoe sim fault add rotation_gated")
	f.configure(batched.With("version", newVersion))
	f.run("! "+apply, "The change is stored", "gated feature", "remove batch_size")
	f.configure(pool.With("version", newVersion))
	f.run(apply)
	f.run(emptyPlan)
	f.wantVMs(vms)
}
