package kube

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"terraform-provider-crusoe/internal/kube/kubelet"
	"terraform-provider-crusoe/internal/kube/state"
)

// held is how long pods take to start or stop while a recording holds them: longer than any case lasts.
const held = 24 * time.Hour

// A clause is a part of a step's words. Its action gets what the pattern's groups matched, from index 1.
type clause struct {
	pattern string
	action  func(r *replay, words []string)
}

const (
	// nameWord is an object's name, and namesWords some of them.
	nameWord   = `([\w.-]+)`
	namesWords = `((?: [\w][\w.-]*)+)`
	kindWord   = `(?i:deployment|statefulset|daemonset|job|pod|pdb|poddisruptionbudget|priorityclass)`
	// podWords picks some pods. See replay.pick.
	podWords = `((?:pod|one|the|every|both|all) .+?)`
)

// modes say how pods start and stop. They take effect before the rest of their step.
var modes = []clause{
	{`new pods are held not Ready`, func(r *replay, _ []string) { r.env.PodStart = held }},
	{`deleted pods are held Terminating`, func(r *replay, _ []string) { r.env.PodStop = new(held) }},
	{`deleted pods use their whole grace period`, func(r *replay, _ []string) { r.env.PodStop = nil }},
}

// actions are tried in order, and the first that matches counts.
var actions = []clause{
	{`the nodes? in this step joins?`, (*replay).joinNodes},
	{`create the manifests? in this step`, (*replay).createManifests},
	{`try to create the manifests? in this step`, func(r *replay, _ []string) {
		for _, manifest := range r.step.Manifests {
			_, err := ParseManifest(manifest)
			r.answer("create", err)
		}
	}},
	{`let pods (start|terminate|start and terminate)`, (*replay).releasePods},

	{`kubectl label node ` + nameWord + ` (\S+)=(\S*)(?: --overwrite)?`, func(r *replay, w []string) {
		r.node(w[1]).Labels[w[2]] = w[3]
	}},
	{`kubectl label node ` + nameWord + ` (\S+)-`, func(r *replay, w []string) { delete(r.node(w[1]).Labels, w[2]) }},
	{`kubectl taint nodes? ` + nameWord + ` (.+)`, (*replay).changeTaints},
	{`kubectl (un)?cordon` + namesWords + `(?:, then read the node taints)?`, func(r *replay, w []string) {
		for _, r.readNode = range strings.Fields(w[2]) {
			r.cordon(r.readNode, w[1] == "")
		}
	}},
	{`kubectl delete node ` + nameWord, func(r *replay, w []string) { r.must(r.DeleteNode(w[1])) }},
	{`node ` + nameWord + ` stops heartbeating and acting on pods`, func(r *replay, w []string) {
		r.setReady(w[1], false)
		r.readNode = w[1]
	}},

	{`kubectl scale ` + kindWord + namesWords + ` --replicas=(\d+)`, func(r *replay, w []string) {
		for name := range strings.FieldsSeq(w[1]) {
			r.scale(name, int32(atoi(w[2])))
		}
	}},
	{`kubectl rollout restart every Deployment`, func(r *replay, _ []string) {
		for _, obj := range r.List(KindDeployment, "") {
			r.restartAll(obj.GetName())
		}
	}},
	{`kubectl rollout restart ` + kindWord + namesWords, func(r *replay, w []string) { r.restartAll(w[1]) }},
	{`kubectl patch (` + kindWord + `)` + namesWords + `(?: --type[= ]\w+)? -p '(.*)'`, (*replay).patch},
	{`kubectl delete (` + kindWord + `)` + namesWords, func(r *replay, w []string) {
		for name := range strings.FieldsSeq(w[2]) {
			r.answer("delete", r.Delete(refNamed(w[1], name)))
		}
	}},

	{`evict ` + podWords, func(r *replay, w []string) {
		r.evicted = r.env.Now
		for _, ref := range r.pick(w[1]) {
			r.answer("eviction", r.Evict(ref))
			r.sync()
		}
	}},
	{`delete (?:\(not evict\) )?` + podWords, func(r *replay, w []string) {
		for _, ref := range r.pick(w[1]) {
			r.answer("delete", r.Delete(ref))
		}
	}},
	{`read ` + podWords, func(r *replay, w []string) { r.readPod = r.podObject(r.store.Pod(r.pick(w[1])[0])) }},
	{`remove the gate (\S+) from ` + podWords, (*replay).removeGate},
	{`(one .+ pod) and (one .+ pod) turn Ready=False.*`, (*replay).turnUnready},
	{podWords + ` turns? Ready=False.*`, (*replay).turnUnready},
	{podWords + ` (?:reach(?:es)?|(?:is|are) set to) phase (Succeeded|Failed)(.*)`, (*replay).finish},
	{podWords + ` (fails?)( with exit code \d+)?`, (*replay).finish},

	{`wait (\d+) seconds?`, func(r *replay, w []string) { r.advance(time.Duration(atoi(w[1])) * time.Second) }},
	{`wait for the ([\w-]+ pod|replacement) to be deleted`, (*replay).awaitDeletion},
	{`wait for its NoExecute taint`, func(r *replay, _ []string) {
		r.stepWhile(func() bool { return len(r.node(r.readNode).Taints) < 2 })
	}},
	{`wait until the pod is bound`, func(r *replay, _ []string) {
		r.stepWhile(func() bool { return len(r.store.WaitingRevisions()) > 0 })
	}},
	{`wait until no pod names node ` + nameWord, func(r *replay, w []string) {
		r.stepWhile(func() bool { return len(r.PodsOn(w[1])) > 0 })
	}},
	{
		`wait until ` + nameWord + ` has (\d+) bound pods?(?: that (?:is|are) not Terminating)?`,
		func(r *replay, w []string) {
			unbound := func(p *state.Pod) bool { return p.Node == "" || !p.Active() }
			r.stepWhile(func() bool { return len(slices.DeleteFunc(r.podsOf(w[1]), unbound)) != atoi(w[2]) })
		},
	},
	{`wait until every ` + nameWord + ` pod is available`, func(r *replay, w []string) {
		r.stepWhile(func() bool { return r.workload(w[1]).Counts().Available < r.workload(w[1]).Desired })
	}},
	{`wait until the (old|new) ReplicaSet has (\d+) replicas?`, (*replay).awaitReplicaSet},
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// run reports whether one of the clauses matches the text.
func (r *replay) run(clauses []clause, text string) bool {
	for _, c := range clauses {
		if words := regexp.MustCompile("^" + c.pattern + "$").FindStringSubmatch(text); words != nil {
			c.action(r, words)
			r.sync()
			return true
		}
	}
	return false
}

func (r *replay) perform() {
	r.began, r.answers = r.env.Now, map[string][]error{}
	if r.env.PodStop == nil { // a whole grace period is for one step only
		r.env.PodStop = new(time.Duration(0))
	}
	r.sync()
	separated := regexp.MustCompile(`, (and |(?:new|deleted) pods )`).ReplaceAllString(r.step.Do, "; $1")
	parts := strings.Split(strings.ReplaceAll(separated, "; and ", "; "), "; ")
	for _, part := range slices.DeleteFunc(parts, func(part string) bool { return r.run(modes, part) }) {
		if !r.run(actions, part) {
			r.t.Fatalf("no known clause matches %q", part)
		}
	}
}

func (r *replay) answer(sort string, err error) { r.answers[sort] = append(r.answers[sort], err) }

var podChoice = regexp.MustCompile(`^(one|the|every|both|all) (Ready |Pending |unready |Terminating )?` +
	nameWord + ` pods?(?: of index (\d+))?(?: on (?:node )?` + nameWord + `)?$`)

// pick understands "pod NAME", and the likes of "one Ready web pod", "every web pod on a" and "the tune pod of index 0".
func (r *replay) pick(text string) []Ref {
	if name, named := strings.CutPrefix(text, "pod "); named {
		return []Ref{refNamed(KindPod, name)}
	}
	words := podChoice.FindStringSubmatch(text)
	if words == nil {
		r.t.Fatalf("%q is no known way to name pods", text)
	}
	count, condition, group, index, node := words[1], words[2], words[3], words[4], words[5]
	holds := map[string]func(*state.Pod) bool{
		"":             (*state.Pod).Active,
		"Ready ":       (*state.Pod).Healthy,
		"Pending ":     func(p *state.Pod) bool { return p.Active() && p.Phase == "" },
		"unready ":     func(p *state.Pod) bool { return p.Active() && p.Started() && !p.Ready() },
		"Terminating ": (*state.Pod).Terminating,
	}[condition]
	var refs []Ref
	for _, p := range r.podsOf(group) {
		if holds(p) && (index == "" || p.Ordinal == atoi(index)) && (node == "" || p.Node == node) {
			refs = append(refs, p.Ref())
		}
	}
	switch {
	case len(refs) == 0:
		r.t.Fatalf("%q is none of %v", text, r.Pods())
	case count == "one" || count == "the":
		return refs[:1]
	}
	return refs
}

// refNamed takes a kind as kubectl does.
func refNamed(kindName, name string) Ref {
	kind := Kinds[slices.IndexFunc(Kinds, func(k Kind) bool {
		return strings.EqualFold(k.Kind, kindName) || slices.Contains(k.ShortNames, kindName)
	})]
	if kind.Namespaced {
		return Ref{Kind: kind.Kind, Namespace: "default", Name: name}
	}
	return Ref{Kind: kind.Kind, Name: name}
}

func (r *replay) joinNodes([]string) {
	for _, n := range r.step.Nodes {
		n.Ready = true
		n.Cordon(n.Unschedulable, r.env.Now)
	}
	r.join(r.step.Nodes...)
}

func (r *replay) createManifests([]string) {
	r.created = r.env.Now
	for _, manifest := range r.step.Manifests {
		r.submit(string(manifest))
	}
}

// releasePods ends the holding of pods, for those that are held and for those to come.
func (r *replay) releasePods(words []string) {
	start, stop := strings.Contains(words[1], "start"), strings.Contains(words[1], "terminate")
	if start {
		r.env.PodStart = 0
	}
	if stop {
		r.env.PodStop, r.terminated = new(time.Duration(0)), r.env.Now
	}
	r.Attach(r.env)
	for p := range r.podsIn("") {
		if stop {
			r.StopEarly(p.Ref())
		}
		if start && p.Admitted() && !p.Started() {
			r.store.UpdatePod(p, func() { p.Starts = r.store.Now })
		}
	}
}

func (r *replay) changeTaints(words []string) {
	n := r.node(words[1])
	for text := range strings.FieldsSeq(words[2]) {
		text, remove := strings.CutSuffix(text, "-")
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		if remove {
			n.Taints = slices.DeleteFunc(n.Taints, func(t corev1.Taint) bool {
				return t.Key == key && (effect == "" || string(t.Effect) == effect)
			})
		} else {
			n.AddTaint(corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}, r.env.Now)
		}
	}
}

func (r *replay) restartAll(names string) {
	r.restarted = r.env.Now
	for name := range strings.FieldsSeq(names) {
		r.restart(name)
	}
}

func (r *replay) patch(words []string) {
	for name := range strings.FieldsSeq(words[2]) {
		ref := refNamed(words[1], name)
		obj, err := r.Get(ref)
		r.must(err)
		original, err := json.Marshal(obj)
		r.must(err)
		patched, err := strategicpatch.StrategicMergePatch(original, []byte(words[3]), obj)
		r.must(err)
		obj = KindNamed(ref.Kind).New()
		r.must(json.Unmarshal(patched, obj))
		r.do(r.Update(obj))
	}
}

func (r *replay) removeGate(words []string) {
	for _, ref := range r.pick(words[2]) {
		pod := r.podObject(r.store.Pod(ref))
		if i := slices.Index(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: words[1]}); i >= 0 {
			pod.Spec.SchedulingGates = slices.Delete(pod.Spec.SchedulingGates, i, i+1)
			r.do(r.Update(pod))
		}
	}
}

func (r *replay) turnUnready(words []string) {
	for _, text := range words[1:] {
		for _, ref := range r.pick(text) {
			p := r.store.Pod(ref)
			r.store.UpdatePod(p, func() { p.ReadySince = 0 })
		}
	}
}

// finish reads a reason and an exit code from the last of the words, if they have them.
func (r *replay) finish(words []string) {
	detail := func(pattern string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(words[3]), "", "")[1]
	}
	phase, replaced := corev1.PodFailed, false
	if words[2] == string(corev1.PodSucceeded) {
		phase = corev1.PodSucceeded
	}
	for _, ref := range r.pick(words[1]) {
		p := r.store.Pod(ref)
		p.ExitCode = int32(atoi(detail(`exit code (\d+)`)))
		kubelet.Finish(r.store, p, phase, detail(`reason (\w+)`), "")
		replaced = phase == corev1.PodFailed && !p.Workload().Kind.RunsToCompletion()
	}
	if r.sync(); replaced {
		// Kubernetes replaces the pod at once, and the model after its first back-off.
		r.advance(state.FirstBackoff)
	}
}

func (r *replay) awaitDeletion(words []string) {
	isReplacement := words[1] == "replacement"
	if !isReplacement {
		r.awaited = words[1]
	}
	ref := r.pick("the Ready " + r.awaited)[0]
	r.stepWhile(func() bool { return r.Has(ref) })
	r.replacementDeleted = isReplacement
}

func (r *replay) awaitReplicaSet(words []string) {
	r.stepWhile(func() bool {
		for _, obj := range r.List(KindDeployment, "") {
			revisions := r.workload(obj.GetName()).Revisions
			if i := slices.Index([]string{"old", "new"}, words[1]); len(revisions) > 1 {
				return revisions[i].Replicas != atoi(words[2])
			}
		}
		return true
	})
}
