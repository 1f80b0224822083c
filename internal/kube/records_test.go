package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/kube/state"
)

// workloadRecords picks those names.
func workloadRecords(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, "workloads/") })
}

// separateApps has the workloads 1 to 20, each with a budget and two nodes of its own.
func separateApps(t *testing.T) *rig {
	r := newRig(t)
	var documents []string
	for i := 1; i <= 20; i++ {
		name := fmt.Sprint("app-", i)
		r.nodes = append(r.nodes, testNode(name+"-a", "for="+name), testNode(name+"-b", "for="+name))
		placement := "nodeSelector: {for: " + name + "}, " + preferring("podAntiAffinity", hostname, name)
		documents = append(documents, app{name: name, replicas: 2, pod: placement}.yaml(), budgetFor(name, "minAvailable: 1"))
	}
	r.apply(documents...)
	r.reload()
	return r
}

func TestARequestReadsAndWritesOnlyTheWorkloadsThatItTouches(t *testing.T) {
	only := []string{"workloads/7"}
	for name, tt := range map[string]struct {
		request       func(r *rig, pod Ref)
		read, written []string
	}{
		"time passes":   {func(r *rig, _ Ref) { r.advance(time.Hour) }, nil, nil},
		"summaries":     {func(r *rig, _ Ref) { equal(r.t, r.Summaries()[0].Ready, 2) }, nil, nil},
		"findings":      {func(r *rig, _ Ref) { r.expectFindings() }, nil, nil},
		"a node joins":  {func(r *rig, _ Ref) { r.join(testNode("new")) }, nil, nil},
		"a pod is read": {func(r *rig, pod Ref) { equal(r.t, r.Has(pod), true) }, only, nil},
		"a cordon":      {func(r *rig, _ Ref) { r.cordon("app-7-a", true) }, only, nil},
		"an eviction":   {func(r *rig, pod Ref) { r.do(r.Evict(pod)); r.start() }, only, only},
		"a scale-up":    {func(r *rig, _ Ref) { r.scale("app-7", 5); r.start() }, only, only},
	} {
		t.Run(name, func(t *testing.T) {
			r := separateApps(t)
			pod := r.first("app-7", (*state.Pod).Ready).Ref()
			r.reload()
			r.resident, r.records.read, r.records.written = true, nil, nil
			tt.request(r, pod)
			r.save()
			equal(t, workloadRecords(r.records.read), tt.read)
			equal(t, workloadRecords(r.records.written), tt.written)
		})
	}
}

func TestALargeWorkloadIsWrittenAPageAtATime(t *testing.T) {
	r := newRig(t, testNode("a", "pods=2000"))
	r.apply(app{name: "web", replicas: 2000}.yaml())
	r.save()
	r.records.written = nil
	r.do(r.Evict(r.first("web", (*state.Pod).Ready).Ref()))
	r.save()
	// There are eight pages. One loses the pod, one gains its replacement, and the workload's own record lists them.
	if written := slices.Compact(slices.Sorted(slices.Values(workloadRecords(r.records.written)))); len(written) > 3 {
		t.Errorf("an eviction wrote %v", written)
	}
}

// A pool's nodes differ only in the number at the end of their names.
func TestThePagesOfTheNodeIndexAreEven(t *testing.T) {
	const count, pages = 500, 32
	for _, prefix := range []string{"node-", "np-0a1b2c3d-", "np-7f3e9c21-", "np-e4d5c6b7-"} {
		var nodes []*Node
		for i := range count {
			nodes = append(nodes, testNode(fmt.Sprint(prefix, i+1)))
		}
		r := newRig(t, nodes...)
		r.save()
		for name, body := range r.records.bodies {
			onPage := strings.Count(string(body), prefix)
			if strings.HasPrefix(name, "index/nodes/") && onPage > 2*count/pages {
				t.Errorf("%s has %d of the nodes %s*, which is over twice its share", name, onPage, prefix)
			}
		}
	}
}

func TestPodsSurviveAnyChangeInTheNumberOfPages(t *testing.T) {
	var rigs [2]*rig
	for i := range rigs {
		r := newRig(t, testNode("a", "pods=400"), testNode("b", "pods=400"))
		r.resident, rigs[i] = i == 0, r
		r.apply(app{name: "web", replicas: 256}.yaml())
		for _, replicas := range []int32{257, 1025, 600, 3, 513} {
			r.scale("web", replicas)
			r.start()
			equal(t, len(r.Pods()), int(replicas))
		}
		r.restart("web")
		r.advance(7 * time.Second)
	}
	equal(t, rigs[1].everything(), rigs[0].everything())
}

func TestDeletedObjectsLeaveNoRecords(t *testing.T) {
	r := newRig(t)
	names := func() []string { r.save(); return slices.Sorted(maps.Keys(r.records.bodies)) }
	before := names()
	r.join(testNode("a", "pods=999"), testNode("b"))
	for _, document := range []string{
		app{name: "web", replicas: 600}.yaml(),
		app{kind: KindDaemonSet, name: "agent"}.yaml(),
		app{kind: KindPod, name: "bare"}.yaml(),
		budgetFor("web", "minAvailable: 1"),
	} {
		r.apply(strings.Replace(document, "metadata: {", "metadata: {namespace: team, ", 1))
	}
	r.do(r.DeleteNode("a"))
	r.do(r.Delete(Ref{Kind: KindNamespace, Name: "team"}))
	r.do(r.DeleteNode("b"))
	r.settle()
	equal(t, names(), before)
}

// Another release, or another version of Kubernetes' types, may hash the same template otherwise.
func TestARevisionIsFoundByItsTemplateWhateverItsHash(t *testing.T) {
	r := newRig(t, testNode("a"))
	web := app{name: "web", replicas: 2}.yaml()
	r.apply(web)
	r.save()
	stored, hash := string(r.records.bodies["workloads/1"]), r.workload("web").Newest().Hash
	r.records.bodies["workloads/1"] = []byte(strings.ReplaceAll(stored, `"`+hash+`"`, `"otherwise"`))
	r.reload()
	before := r.Pods()
	r.apply(web)
	equal(t, r.workload("web").Newest().Hash, "otherwise")
	equal(t, r.Pods(), before)
}

func TestSummaries(t *testing.T) {
	r := newRig(t, testNode("a", "nvidia.com/gpu=4"), testNode("b"))
	r.apply(
		app{name: "infer", replicas: 3, resources: "limits: {nvidia.com/gpu: 2}"}.yaml(),
		app{kind: KindDaemonSet, name: "agent"}.yaml(),
		app{kind: KindJob, name: "train", replicas: 2, pod: never, annotations: "crusoe-sim/run-for: 1m"}.yaml(),
	)
	summaries := func() (lines []string) {
		r.reload()
		for _, s := range r.Summaries() {
			lines = append(lines, fmt.Sprintf("%s %d/%d", s.Name, s.Ready, s.Desired))
		}
		return lines
	}
	equal(t, summaries(), []string{"agent 2/2", "infer 2/3", "train 2/2"})
	equal(t, []int{r.GPUsInUse("a"), r.GPUsInUse("b")}, []int{4, 0})
	r.advance(time.Minute)
	r.setReady("a", false)
	// As in its status, a DaemonSet does not want a pod on a node that is unreachable.
	equal(t, summaries(), []string{"agent 1/1", "infer 0/3", "train 0/0"})
}

func TestVersionChangesWithWhatCanBeRead(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{name: "web", replicas: 1}.yaml())
	last := uint64(0)
	changed := func() bool {
		r.reload()
		before := last
		last = r.Version()
		return last != before
	}
	changed()
	r.advance(time.Hour)
	equal(t, changed(), false)
	r.node("a").Annotations = map[string]string{"note": "new"}
	r.sync()
	equal(t, changed(), true)

	// Nothing is stored as a crash loop goes on, but its restarts are counted.
	r.apply(
		app{
			name:        "greedy",
			replicas:    1,
			resources:   "limits: {memory: 1Gi}",
			annotations: "crusoe-sim/memory-usage: 2Gi",
		}.yaml(),
	)
	changed()
	r.advance(time.Hour)
	equal(t, changed(), true)
}

func TestOneLongInstantCanBeAbandoned(t *testing.T) {
	r := newRig(t, testNode("a", "pods=999"))
	checkpoints := 0
	r.env.Checkpoint = func() { checkpoints++ }
	r.submit(app{name: "web", replicas: 999}.yaml())
	// Each pod is created and then bound.
	if checkpoints < 2*999 {
		t.Errorf("there were only %d checkpoints", checkpoints)
	}
}
