package engine

import (
	"fmt"
	"slices"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// findings lists the problems of a cluster that its pools' health does not show.
func (w *World) findings(c *cluster) []api.Finding {
	findings := []api.Finding{}
	pools := w.pools(c)
	for _, p := range pools {
		if !p.Deleting {
			findings = append(findings, poolFindings(p)...)
		}
	}
	if k := w.kubernetes(c.ID); k != nil { // even with no pods: a leak outlives them
		w.attach(k)
		for _, f := range k.Objects.Findings() {
			findings = append(findings, api.Finding{Code: f.Code, Subjects: f.Subjects, Message: f.Message, Remedy: f.Remedy})
		}
		for _, g := range w.groups(pools) {
			if pods := w.blockedAtZero(k, pools, g); len(pods) > 0 {
				findings = append(findings, w.scaleFromZeroFinding(g.pool, pods))
			}
		}
	}
	return findings
}

func (w *World) scaleFromZeroFinding(p *pool, pods []string) api.Finding {
	return api.Finding{
		Code:     "SCALE_FROM_ZERO_BLOCKED",
		Subjects: append([]string{p.Name}, pods...),
		Message: fmt.Sprintf("Pool %s has no nodes and would fit %s, "+
			"but the autoscaler's template of it lacks the pool's labels, so it does not scale up.",
			p.Name, api.Plural(len(pods), "pending pod")),
		Remedy: fmt.Sprintf("Give the template the labels (crusoe sim fault clear %s), "+
			"or raise the count by hand (crusoe kubernetes nodepools update %s --count 1).",
			templateWithoutLabels, w.poolTarget(p)),
	}
}

func poolFindings(p *pool) []api.Finding {
	var findings []api.Finding
	add := func(code string, vms []*vm, message, remedy string) {
		if len(vms) > 0 {
			findings = append(findings, api.Finding{
				Code:     code,
				Subjects: append(vmNames(vms), p.Name),
				Message:  fmt.Sprintf("Pool %s has %s %s: %s.", p.Name, api.Plural(len(vms), "VM"), message, summarizeVMs(vms)),
				Remedy:   fmt.Sprintf(remedy, vms[0].name()),
			})
		}
	}
	add(
		"NODE_DRIFT",
		p.where((*vm).drifted),
		"running with no Node in Kubernetes, so it looks healthy while the autoscaler skips it",
		"Delete each such VM, and the pool replaces it: crusoe compute vms delete %s",
	)
	add(api.OutdatedNodes, p.outdated(), "made from an earlier configuration",
		"One at a time, drain the node and delete its VM: "+
			"kubectl drain %[1]s --ignore-daemonsets --delete-emptydir-data; crusoe compute vms delete %[1]s")
	if vms := p.where((*vm).active); len(vms) > p.Count {
		add(api.SurplusNodes, vms[:len(vms)-p.Count], fmt.Sprintf("over its count of %d", p.Count),
			"Turn on allow_scale_down (CMK v2), or drain and delete the VMs that you can spare: crusoe compute vms delete %s")
	}
	add("STOPPED_VM", p.where(func(v *vm) bool { return v.Stopped }), "stopped, which it leaves alone",
		"Delete each one that you do not mean to start again: crusoe compute vms delete %s")
	add("REMEDIATION_PROPOSED", p.where((*vm).proposed), "with a hardware fault, waiting for approval of the repair",
		"Approve it: crusoe sim event approve_remediation %s")
	return findings
}

// blockedAtZero names the pending pods that would fit a real node of an empty pool, but do not fit the
// autoscaler's template of that node.
func (w *World) blockedAtZero(k *kubernetes, pools []*pool, g group) []string {
	if g.Count > 0 || g.count((*vm).active) > 0 {
		return nil
	}
	pending := k.Objects.Unschedulable()
	placed := func(n *kube.Node) []kube.Ref {
		return k.Objects.Pack(pending, upcomingNodes(pools), n, g.bounds.Max).Placed
	}
	imagined := w.templateNode(g.pool)
	if len(placed(imagined)) > 0 {
		return nil
	}
	var names []string
	for _, pod := range placed(w.newNode(g.pool, imagined.Name, g.labels())) {
		names = append(names, pod.Name)
	}
	slices.Sort(names)
	return names
}
