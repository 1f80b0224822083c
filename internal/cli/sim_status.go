package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
)

// A table of up to maxFullRows is shown whole. A longer one is cut to shortRows, those that need attention first.
const (
	maxFullRows = 20
	shortRows   = 10
)

func (a *app) status() *cobra.Command {
	var cluster clusterFlags
	var all bool
	run := func(ctx context.Context, _ []string) error {
		status, err := a.readStatus(ctx, cluster.target())
		if err != nil {
			return err
		}
		return a.show(status, func() { printStatus(status, all) })
	}
	cmd := a.command("status", "Show the fleet, and what is due next", "sim status\nsim status --json", run)
	cmd.Flags().BoolVar(&all, "all", false, "list every row, however many")
	cluster.addTo(false, cmd)
	return cmd
}

func (a *app) readStatus(ctx context.Context, cluster string) (api.Status, error) {
	return withProgress(ctx, "Reading", func(ctx context.Context) (api.Status, error) {
		return a.client.Controls().Status(ctx, cluster)
	})
}

// section is one table of the status.
type section[T any] struct {
	header string
	row    func(T) []any
	// healthy, if set, tells the rows that a long table can best do without.
	healthy func(T) bool
	// healthyNoun, if set, has a long table count its healthy rows under this name, and list none of them.
	healthyNoun string
}

// print prints the table after a blank line, unless it has no rows.
func (s section[T]) print(items []T, all bool) {
	if len(items) == 0 {
		return
	}
	printf("\n")
	if all || len(items) <= maxFullRows {
		printTable(s.header, items, s.row)
		return
	}
	var shown, healthy []T
	for _, item := range items {
		if s.healthy != nil && s.healthy(item) {
			healthy = append(healthy, item)
		} else {
			shown = append(shown, item)
		}
	}
	if s.healthyNoun == "" {
		shown = slices.Concat(shown, healthy)
	}
	if shown = shown[:min(len(shown), shortRows)]; len(shown) > 0 {
		printTable(s.header, shown, s.row)
	}
	hidden := len(items) - len(shown)
	switch {
	case s.healthyNoun == "" || len(healthy) == 0:
		printf("(%d more; --all lists them)\n", hidden)
	case hidden == len(healthy):
		printf("(%s; --all lists them)\n", api.Plural(hidden, s.healthyNoun))
	default:
		printf("(%d more, and %s; --all lists them)\n", hidden-len(healthy), api.Plural(len(healthy), s.healthyNoun))
	}
}

func printStatus(s api.Status, all bool) {
	printf("Simulated time: %s\n", api.Timestamp(s.Now))
	if len(s.Clusters) == 0 {
		printf("\nThere are no clusters.\n")
	}
	for _, c := range s.Clusters {
		printf("\nCluster %s (%s) %s\n", c.Name, c.ID, c.State)
		poolSection.print(c.NodePools, all)
		nodeSection(c.NodePools, s.Now).print(c.Nodes, all)
		workloadSection.print(c.Workloads, all)
		podSection.print(c.Pods, all)
		findings := c.Findings
		for _, f := range c.WorkloadFindings {
			findings = append(findings, f.Finding)
		}
		findingSection.print(findings, all)
	}
	limitSection.print(s.Limits, all)
	section[api.Fault]{header: faultHeader, row: faultRow}.print(s.Faults, all)
	dueRow := func(d api.Due) []any { return []any{api.FormatDuration(d.At.Sub(s.Now)), d.Subject, d.What} }
	section[api.Due]{header: "DUE IN,SUBJECT,WHAT", row: dueRow}.print(s.Due, all)
	if len(s.Due) == 0 {
		printf("\nNothing is due.\n")
	}
}

func fraction(part, whole int) string { return fmt.Sprintf("%d/%d", part, whole) }

var poolSection = section[api.PoolStatus]{
	header: "POOL,TYPE,READY,STATE,ISSUES,GPUS IN USE",
	row: func(p api.PoolStatus) []any {
		gpus := ""
		if p.GPUs > 0 {
			gpus = fraction(p.GPUsInUse, p.GPUs)
		}
		return []any{p.Name, p.Type, fraction(p.Ready, p.Count), p.State, join(p.Issues), gpus}
	},
	healthy: func(p api.PoolStatus) bool { return p.State == api.StateRunning && p.Ready >= p.Count },
}

var workloadSection = section[api.WorkloadStatus]{
	header: "WORKLOAD,NAMESPACE,READY",
	row: func(w api.WorkloadStatus) []any {
		return []any{strings.ToLower(w.Kind) + "/" + w.Name, w.Namespace, fraction(w.Ready, w.Desired)}
	},
	healthy: func(w api.WorkloadStatus) bool { return w.Ready >= w.Desired },
}

var podSection = section[api.PodStatus]{
	header:      "POD,NAMESPACE,STATUS,NODE,WHY",
	row:         func(p api.PodStatus) []any { return []any{p.Name, p.Namespace, p.Status, p.Node, p.Message} },
	healthy:     func(p api.PodStatus) bool { return p.Status == "Running" || p.Status == "Completed" },
	healthyNoun: "Running or Completed pod",
}

var findingSection = section[api.Finding]{
	header: "FINDING,WHAT",
	row:    func(f api.Finding) []any { return []any{f.Code, f.Message} },
}

var limitSection = section[api.Limit]{
	header: "LIMIT,TYPE,IN,VMS",
	row:    func(l api.Limit) []any { return []any{l.Kind, l.Type, l.Where(), l.Nodes} },
}

func nodeSection(pools []api.PoolStatus, now time.Time) section[api.NodeStatus] {
	poolNames := map[string]string{}
	for _, p := range pools {
		poolNames[p.ID] = p.Name
	}
	return section[api.NodeStatus]{
		header: "NODE,POOL,STATUS,AGE,VERSION",
		row: func(n api.NodeStatus) []any {
			age := api.FormatDuration(now.Sub(n.CreatedAt))
			return []any{n.Name, poolNames[n.NodePoolID], nodeCondition(n), age, n.Version}
		},
		healthy:     func(n api.NodeStatus) bool { return n.Ready && !n.Unschedulable },
		healthyNoun: "Ready node",
	}
}

func nodeCondition(n api.NodeStatus) string {
	condition := "NotReady"
	switch {
	case n.VMState != api.StateRunning:
		return "Stopped"
	case !n.Registered:
		return "NotRegistered"
	case n.Ready:
		condition = "Ready"
	}
	if n.Unschedulable {
		condition += ",SchedulingDisabled"
	}
	return condition
}
