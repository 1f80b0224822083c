package engine

import (
	"fmt"
	"slices"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// diagnosis finds the harm to workloads in a world as it stands.
//
// Pending pods, a short pool and a refused eviction are all normal while something is on its way. Whether they will
// pass is not guessed: a copy of the world is settled, and they count only if they are still there.
type diagnosis struct {
	now *World
	// settled is nil until it is needed.
	settled *World
}

// later returns the world after all that is due. It starts from the records, so it knows nothing of unsaved changes.
func (d *diagnosis) later() *World {
	switch {
	case d.settled != nil:
	case d.now.atRest():
		d.settled = d.now
	default:
		d.settled = open(d.now.records)
		d.settled.onCheckpoint = d.now.onCheckpoint
		d.settled.Settle()
	}
	return d.settled
}

// laterKubernetes returns nil if the cluster is gone by then, or has no workloads.
func (d *diagnosis) laterKubernetes(c *cluster) *kube.Cluster {
	if k := d.later().busyKubernetes(c.ID); k != nil {
		return k.Objects
	}
	return nil
}

// findings lists those of a cluster, errors first.
func (d *diagnosis) findings(c *cluster, successors []api.Succession) []api.WorkloadFinding {
	findings, pools := []api.WorkloadFinding{}, d.now.pools(c)
	if k := d.now.kubernetes(c.ID); k != nil { // even with no pods, for CronJobs
		d.now.attach(k)
		templates, byPool := d.now.poolTemplates(pools, successors)
		empty := d.now.emptyPoolTemplates(pools)
		findings = slices.Concat(
			findings,
			d.unavailable(c, k.Objects),
			violatedBudgets(k.Objects),
			d.stranded(c, k.Objects, slices.Concat(templates, empty)),
			unsuited(k.Objects.Unsuited(templates, empty, unlikeSuccessors(pools))),
			unsuited(k.Objects.UnsuitedDaemons(byPool)),
			d.blockedDrains(c, k.Objects),
		)
	}
	return append(findings, d.shortPools(pools)...)
}

// poolTemplates returns the next node of each pool that can have one, and the same by the name of the pool and of
// any that it replaced.
func (w *World) poolTemplates(pools []*pool, successors []api.Succession) ([]*kube.Node, map[string]*kube.Node) {
	var templates []*kube.Node
	byPool := map[string]*kube.Node{}
	for _, p := range pools {
		if !p.Deleting && !w.staysEmpty(p) {
			byPool[p.Name] = w.nextNode(p)
			templates = append(templates, byPool[p.Name])
		}
	}
	for _, s := range successors {
		byPool[s.Old] = byPool[s.New]
	}
	return templates, byPool
}

// emptyPoolTemplates returns the node that each other pool would have, if its count were raised.
func (w *World) emptyPoolTemplates(pools []*pool) (templates []*kube.Node) {
	for _, p := range pools {
		if !p.Deleting && w.staysEmpty(p) {
			templates = append(templates, w.nextNode(p))
		}
	}
	return templates
}

func (w *World) staysEmpty(p *pool) bool {
	bounds, _ := w.autoscalerBounds(p)
	return max(p.Count, bounds.Max) == 0
}

func (w *World) nextNode(p *pool) *kube.Node {
	return w.newNode(p, "template-"+p.ID[:tagLength], p.labels())
}

func newFinding(code string, severity api.Severity, subject kube.Ref, count int) api.WorkloadFinding {
	return api.WorkloadFinding{
		Finding:  api.Finding{Code: code, Subjects: []string{api.ObjectRef(subject).NamespacedName()}},
		Severity: severity,
		Kind:     subject.Kind,
		Count:    count,
	}
}

func (d *diagnosis) unavailable(c *cluster, k *kube.Cluster) (findings []api.WorkloadFinding) {
	down := k.Unavailable()
	staysDown := map[kube.Ref]bool{}
	if len(down) > 0 && d.laterKubernetes(c) != nil {
		for _, w := range d.laterKubernetes(c).Unavailable() {
			staysDown[w.Ref] = true
		}
	}
	for _, w := range down {
		f := newFinding(api.WorkloadUnavailable, api.SeverityError, w.Ref, w.Desired)
		f.Message = fmt.Sprintf("%s has 0 of %s Ready.", w.Ref, api.Plural(w.Desired, "pod"))
		f.Remedy = fmt.Sprintf("See what its pods wait for: kubectl get pods -n %s -o wide", w.Namespace)
		if !staysDown[w.Ref] {
			f.Remedy = "It comes back by itself. To keep it up, run replicas on several nodes, and drain nodes before they go."
			if w.Desired == 1 {
				f.Severity = api.SeverityWarning
			}
		}
		findings = append(findings, f)
	}
	return findings
}

func violatedBudgets(k *kube.Cluster) (findings []api.WorkloadFinding) {
	for _, b := range k.ViolatedBudgets() {
		f := newFinding(api.BudgetViolated, api.SeverityError, b.Ref, b.Desired-b.Healthy)
		f.Message = fmt.Sprintf("%s asks for %s, and has %d.", b.Ref, api.Plural(b.Desired, "healthy pod"), b.Healthy)
		f.Remedy = "Bring its pods back before any other node goes. Only an eviction honours a budget: " +
			"deleting a VM or a pool does not."
		findings = append(findings, f)
	}
	return findings
}

func (d *diagnosis) stranded(c *cluster, k *kube.Cluster, templates []*kube.Node) (findings []api.WorkloadFinding) {
	pending := k.Pending(templates)
	stays := map[kube.Ref]bool{}
	if len(pending) > 0 && d.laterKubernetes(c) != nil {
		for _, m := range d.laterKubernetes(c).Pending(nil) {
			stays[m.Owner] = true
		}
	}
	for _, m := range pending {
		if !stays[m.Owner] {
			continue
		}
		f := newFinding(api.WorkloadStranded, api.SeverityError, m.Owner, m.Pods)
		f.Message = fmt.Sprintf("%s has %s Pending for good: %s. The scheduler says: %s",
			m.Owner, api.Plural(m.Pods, "pod"), describeMisfit(m), m.SchedulerMessage)
		f.Remedy = misfitRemedy(m)
		findings = append(findings, f)
	}
	for _, m := range k.Held() {
		f := newFinding(api.WorkloadStranded, api.SeverityError, m.Owner, m.Pods)
		f.Message = fmt.Sprintf("%s had %s Pending at import, for a cause that is not simulated: %s",
			m.Owner, api.Plural(m.Pods, "pod"), m.SchedulerMessage)
		f.Remedy = "Look into it in the real cluster. Here the pods stay Pending until they are deleted."
		if !stays[m.Owner] { // which has its finding already
			findings = append(findings, f)
		}
	}
	return findings
}

// unlikeSuccessors names the nodes that may have other labels and taints than their pool now gives, as on CMK v1.
func unlikeSuccessors(pools []*pool) map[string]bool {
	names := map[string]bool{}
	for _, p := range pools {
		for _, v := range p.outdated() {
			names[v.name()] = !p.v2()
		}
	}
	return names
}

func unsuited(misfits []kube.Misfit) (findings []api.WorkloadFinding) {
	for _, m := range misfits {
		consequence := fmt.Sprintf("has %s that could not start anywhere again", api.Plural(m.Pods, "running pod"))
		if m.Owner.Kind == kube.KindDaemonSet {
			consequence = "no longer suits a pool that it ran on"
		} else if m.Pods == 0 {
			consequence = "will have nowhere to run its next pods"
		}
		f := newFinding(api.CannotReschedule, api.SeverityWarning, m.Owner, m.Pods)
		f.Message = fmt.Sprintf("%s %s: %s.", m.Owner, consequence, describeMisfit(m))
		f.Remedy = misfitRemedy(m)
		findings = append(findings, f)
	}
	return findings
}

func (d *diagnosis) blockedDrains(c *cluster, k *kube.Cluster) (findings []api.WorkloadFinding) {
	blocked := k.BlockedDrains()
	goesOn := map[kube.Ref]bool{}
	if len(blocked) > 0 && d.laterKubernetes(c) != nil {
		later := d.laterKubernetes(c)
		for _, b := range later.BlockedDrains() {
			goesOn[b.Ref] = true
		}
		for _, b := range later.BudgetHistories(d.now.Now()) {
			goesOn[b.Ref] = goesOn[b.Ref] || b.OverriddenOn != ""
		}
	}
	for _, b := range blocked {
		if !goesOn[b.Ref] {
			continue
		}
		f := newFinding(api.DrainBlocked, api.SeverityWarning, b.Ref, b.Pods)
		f.Message = fmt.Sprintf("%s asks for %s and has %d, so it will go on refusing evictions from the cordoned node %s.",
			b.Ref, api.Plural(b.Desired, "healthy pod"), b.Healthy, b.Node)
		f.Remedy = api.BlockedDrainRemedy(api.ObjectRef(b.Ref))
		findings = append(findings, f)
	}
	return findings
}

func (d *diagnosis) shortPools(pools []*pool) (findings []api.WorkloadFinding) {
	short := func(p *pool) bool { return p != nil && !p.Deleting && p.count((*vm).ready) < p.Count }
	for _, p := range pools {
		if !short(p) || !short(find[pool](d.later(), kindPool, p.ID)) {
			continue
		}
		ready := p.count((*vm).ready)
		message := fmt.Sprintf("Pool %s has %d of %s Ready", p.Name, ready, api.Plural(p.Count, "node"))
		remedy := "Lower its count, or wait for machines."
		if issues := p.issues(); len(issues) > 0 {
			message += ": " + issues[0].Message
			if issues[0].Code == api.NodeNotReady {
				remedy = "Delete each such VM, and the pool replaces it: crusoe compute vms delete " +
					p.where((*vm).notReady)[0].name()
			}
		}
		findings = append(findings, api.WorkloadFinding{
			Finding:  api.Finding{Code: api.PoolShort, Subjects: []string{p.Name}, Message: message + ".", Remedy: remedy},
			Severity: api.SeverityWarning,
			Kind:     api.KindNodePool,
			Count:    p.Count - ready,
		})
	}
	return findings
}
