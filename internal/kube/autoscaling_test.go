package kube

import (
	"strings"
	"testing"
	"time"
)

func TestDrainFollowsTheBudget(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(
		app{name: "web", replicas: 3}.yaml(),
		budgetFor("web", "maxUnavailable: 1"),
		app{kind: KindDaemonSet, name: "agent"}.yaml(),
	)
	r.cordon("a", true)
	began := r.env.Now
	equal(t, r.Drain("a", began), DrainResult{Evicted: 1, Left: 3, BlockedBy: []string{"web"}})
	r.sync()
	r.advance(time.Hour)
	equal(t, r.Drain("a", began), DrainResult{Left: 2, BlockedBy: []string{"web"}})

	r.join(testNode("b"))
	for range 2 {
		r.start()
		equal(t, r.Drain("a", began).Evicted, 1)
		r.sync()
	}
	equal(t, r.Drain("a", began), DrainResult{})
	r.expect("agent", "1 Running@a, 1 Running@b")
}

func TestDrainDoesNotChaseAPodThatToleratesTheCordon(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{name: "web", replicas: 1, pod: "tolerations: [{operator: Exists}]"}.yaml())
	r.cordon("a", true)
	began := r.env.Now
	equal(t, r.Drain("a", began).Evicted, 1)
	r.sync()
	r.start()
	equal(t, r.Drain("a", began), DrainResult{})
}

func TestPack(t *testing.T) {
	cpus := func(name string, replicas int, cpu string) string {
		return app{name: name, replicas: replicas, resources: "requests: {cpu: " + cpu + "}"}.yaml()
	}
	agent := app{kind: KindDaemonSet, name: "agent", resources: oneCPU}.yaml()
	type outcome struct {
		NewNodes, Placed, Left int
		Reason                 string
	}
	for name, tt := range map[string]struct {
		apps            []string
		upcoming, limit int
		want            outcome
	}{
		"large pods first":     {[]string{cpus("small", 2, "6"), cpus("large", 2, "10")}, 0, 9, outcome{2, 4, 0, ""}},
		"DaemonSets take room": {[]string{cpus("web", 4, "8"), agent}, 0, 9, outcome{4, 4, 0, ""}},
		"upcoming nodes first": {[]string{cpus("web", 5, "8")}, 2, 9, outcome{1, 1, 0, ""}},
		"the limit":            {[]string{cpus("web", 5, "8")}, 0, 1, outcome{1, 2, 3, "max node group size reached"}},
		"too large":            {[]string{cpus("huge", 1, "17"), cpus("web", 1, "1")}, 0, 9, outcome{1, 1, 1, "Insufficient cpu"}},
		"anti-affinity":        {[]string{app{name: "web", replicas: 3, pod: requiring("podAntiAffinity", hostname, "web")}.yaml()}, 0, 9, outcome{3, 3, 0, ""}},
		"another pool":         {[]string{app{name: "web", replicas: 1, pod: "nodeSelector: {pool: gpu}"}.yaml()}, 0, 9, outcome{0, 0, 1, refusedAffinity}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.apply(tt.apps...)
			before := r.saved()
			got := r.Pack(r.Unschedulable(), []*Node{testNode("u"), testNode("v")}[:tt.upcoming], testNode("template"), tt.limit)
			equal(t, outcome{got.NewNodes, len(got.Placed), len(got.Left), got.Reason}, tt.want)
			equal(t, r.saved(), before)
		})
	}
}

func TestUtilization(t *testing.T) {
	r := newRig(t, testNode("cpu", "pool=cpu"), gpuNode("gpu"))
	r.apply(
		app{name: "web", replicas: 1, resources: "requests: {cpu: 4, memory: 32Gi}", pod: "nodeSelector: {pool: cpu}"}.yaml(),
		app{name: "infer", replicas: 1, resources: "limits: {cpu: 16, nvidia.com/gpu: 2}"}.yaml(),
	)
	equal(t, r.Utilization("cpu"), 0.5)
	equal(t, r.Utilization("gpu"), 0.2)
}

func TestRemovable(t *testing.T) {
	web := app{name: "web", replicas: 3, resources: oneCPU}
	with := func(change func(*app)) string {
		changed := web
		change(&changed)
		return changed.yaml()
	}
	mounting := func(volume, annotations string) []string {
		return []string{with(func(a *app) { a.pod, a.annotations = "volumes: [{name: v, "+volume+"}]", annotations })}
	}
	inSystem := func(text string) string {
		return strings.Replace(text, "{name: web}", "{name: web, namespace: kube-system}", 1)
	}
	expendable := []string{priorityClass("spare", -11, ""), with(func(a *app) { a.pod = "priorityClassName: spare" })}
	twoOfThree := []string{"a", "b"}
	for name, tt := range map[string]struct{ apps, want []string }{
		"an emptyDir":              {mounting("emptyDir: {}", ""), nil},
		"a hostPath":               {mounting("hostPath: {path: /data}", ""), nil},
		"an emptyDir in memory":    {mounting("emptyDir: {medium: Memory}", ""), twoOfThree},
		"a volume that can go":     {mounting("emptyDir: {}", annotationSafeVolumes+": v"), twoOfThree},
		"safe to evict":            {mounting("emptyDir: {}", annotationSafeToEvict+": 'true'"), twoOfThree},
		"kube-system":              {[]string{inSystem(web.yaml())}, nil},
		"kube-system, a budget":    {[]string{inSystem(web.yaml()), inSystem(budgetFor("web", "minAvailable: 1"))}, twoOfThree},
		"expendable pods":          {expendable, []string{"a", "b", "c"}},
		"empty but for DaemonSets": {[]string{app{kind: KindDaemonSet, name: "agent"}.yaml()}, []string{"a", "b", "c"}},
		"one must stay":            {[]string{web.yaml()}, []string{"a", "b"}},
		"moved pods need room":     {[]string{with(func(a *app) { a.resources = "requests: {cpu: 6}" })}, []string{"a"}},
		"a budget is shared":       {[]string{web.yaml(), budgetFor("web", "maxUnavailable: 1")}, []string{"a"}},
		"anti-affinity":            {[]string{with(func(a *app) { a.pod = requiring("podAntiAffinity", hostname, "web") })}, nil},
		"not safe to evict":        {[]string{with(func(a *app) { a.annotations = annotationSafeToEvict + ": 'false'" })}, nil},
		"a bare pod":               {[]string{with(func(a *app) { a.kind = KindPod })}, []string{"b", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testNode("a"), testNode("b"), testNode("c"))
			r.apply(tt.apps...)
			before := r.saved()
			equal(t, r.Removable([]string{"a", "b", "c"}), tt.want)
			equal(t, r.saved(), before)
		})
	}
}

func TestRecordEventKeepsOneOfEach(t *testing.T) {
	r := newRig(t)
	r.apply(app{kind: KindPod, name: "web"}.yaml())
	for range 3 {
		r.RecordEvents(r.Unschedulable(), "NotTriggerScaleUp", "pod didn't trigger scale-up")
		r.advance(time.Minute)
	}
	equal(t, len(r.store.Events()), 1)
}
