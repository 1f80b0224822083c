package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
)

// glance is how many nodes or pods fit a glance. Past it, only those that need attention are listed.
const glance = 20

func (a *app) status() *cobra.Command {
	var cluster clusterFlags
	var all bool
	cmd := a.command("status", "Show the fleet, and what is due next", "sim status\nsim status --json", func(ctx context.Context, _ []string) error {
		status, err := a.client.Controls().Status(ctx, cluster.target())
		if err != nil {
			return err
		}
		return a.show(status, func() { printStatus(status, all) })
	})
	cmd.Flags().BoolVar(&all, "all", false, "list every node and pod, however many")
	cluster.addTo(false, cmd)
	return cmd
}

// section prints a table after a blank line, unless it has no rows. In a long one it leaves out those that are fine.
func section[T any](header string, items []T, all bool, fine func(T) bool, row func(T) []any) {
	if len(items) == 0 {
		return
	}
	shown := items
	if !all && len(items) > glance {
		shown = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return fine != nil && fine(item) })
		shown = shown[:min(len(shown), glance)]
	}
	fmt.Println()
	table(header, shown, row)
	if hidden := len(items) - len(shown); hidden > 0 {
		fmt.Printf("(%d more; --all lists them)\n", hidden)
	}
}

func printStatus(s api.Status, all bool) {
	fmt.Println("Simulated time:", api.Timestamp(s.Now))
	if len(s.Clusters) == 0 {
		fmt.Println("\nThere are no clusters.")
	}
	for _, c := range s.Clusters {
		fmt.Printf("\nCluster %s (%s) %s\n", c.Name, c.ID, c.State)
		pools := map[string]string{}
		for _, p := range c.NodePools {
			pools[p.ID] = p.Name
		}
		section("POOL,TYPE,READY,STATE,ISSUES", c.NodePools, true, nil, func(p api.PoolStatus) []any {
			return []any{p.Name, p.Type, fmt.Sprintf("%d/%d", p.Ready, p.Count), p.State, join(p.Issues)}
		})
		section("NODE,POOL,STATUS,AGE,VERSION", c.Nodes, all, func(n api.NodeStatus) bool { return n.Ready && !n.Unschedulable }, func(n api.NodeStatus) []any {
			return []any{n.Name, pools[n.NodePoolID], nodeCondition(n), api.FormatDuration(s.Now.Sub(n.CreatedAt)), n.Version}
		})
		section("POD,NAMESPACE,STATUS,NODE,WHY", c.Pods, all, func(p api.PodStatus) bool { return p.Status == "Running" }, func(p api.PodStatus) []any {
			return []any{p.Name, p.Namespace, p.Status, p.Node, p.Message}
		})
		section("FINDING,WHAT", c.Findings, true, nil, func(f api.Finding) []any { return []any{f.Code, f.Message} })
	}
	section("LIMIT,TYPE,IN,VMS", s.Limits, true, nil, func(l api.Limit) []any { return []any{l.Kind, l.Type, l.Where(), l.Nodes} })
	section(faultHeader, s.Faults, true, nil, faultRow)
	section("DUE IN,SUBJECT,WHAT", s.Due, all, nil, func(d api.Due) []any { return []any{api.FormatDuration(d.At.Sub(s.Now)), d.Subject, d.What} })
	if len(s.Due) == 0 {
		fmt.Println("\nNothing is due.")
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

func eventRow(e api.Event) []any { return []any{api.Timestamp(e.At), e.Subject, e.Reason, e.Message} }

func (a *app) events() *cobra.Command {
	var cluster clusterFlags
	cmd := a.command("events", "Show what has happened, and why", "sim events", func(ctx context.Context, _ []string) error {
		events, err := a.client.Controls().Events(ctx, cluster.target())
		if err != nil {
			return err
		}
		return a.show(events, func() { table("TIME,SUBJECT,EVENT,WHY", events, eventRow) })
	})
	cluster.addTo(false, cmd)
	return cmd
}

func (a *app) doctor() *cobra.Command {
	type finding struct {
		api.Finding
		ClusterID string `json:"cluster_id"`
		cluster   string
	}
	var cluster clusterFlags
	cmd := a.command("doctor", "Find the troubles that pool health does not show; exit 1 if there are any", "sim doctor", func(ctx context.Context, _ []string) error {
		status, err := a.client.Controls().Status(ctx, cluster.target())
		if err != nil {
			return err
		}
		findings := []finding{}
		for _, c := range status.Clusters {
			for _, f := range c.Findings {
				findings = append(findings, finding{f, c.ID, c.Name})
			}
		}
		err = a.show(findings, func() {
			for _, f := range findings {
				fmt.Printf("%s in cluster %s\n  %s\n  %s\n\n", f.Code, f.cluster, f.Message, f.Remedy)
			}
			fmt.Printf("%s.\n", api.Plural(len(findings), "finding"))
		})
		if err == nil && len(findings) > 0 {
			return exitStatus(1)
		}
		return err
	})
	cluster.addTo(false, cmd)
	return cmd
}
