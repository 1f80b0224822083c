package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/simulator"
)

func (a *app) sim() *cobra.Command {
	return group("sim", "Steer and inspect the simulator",
		a.status(), a.events(), a.doctor(), a.advance(), a.settle(), a.reset(),
		a.limit(api.Capacity, "location", "Limit how many VMs of a type can run in a location"),
		a.limit(api.Quota, "project", "Limit how many VMs of a type a project may run"),
		a.fault(), a.event(), a.set(), a.workload(), a.serve(), a.exec(),
	)
}

// ofKinds completes a command's first argument, and lists the choices in its help.
func ofKinds(cmd *cobra.Command, kinds []api.Kind) *cobra.Command {
	var completions []string
	cmd.Long = cmd.Short + ".\n"
	for _, k := range kinds {
		cmd.Long += fmt.Sprintf("\n  %-24s %s", k.Name, k.Description)
		completions = append(completions, cobra.CompletionWithDesc(k.Name, k.Description))
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completions, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

// optional returns an argument, or "" if there are too few.
func optional(args []string, i int) string {
	return strings.Join(args[min(i, len(args)):min(i+1, len(args))], "")
}

func (a *app) showOutcome(outcome api.EventResult, err error) error {
	if err != nil {
		return err
	}
	return a.show(outcome, func() {
		const shown = 30
		if skipped := len(outcome.Events) - shown; skipped > 0 {
			fmt.Printf("(%s earlier; see sim events)\n", api.Plural(skipped, "event"))
			outcome.Events = outcome.Events[skipped:]
		}
		table("", outcome.Events, eventRow)
		fmt.Println("It is now", api.Timestamp(outcome.Now))
	})
}

func (a *app) advance() *cobra.Command {
	return a.command("advance DURATION", "Let simulated time pass", "sim advance 20m\nsim advance 30d", func(ctx context.Context, args []string) error {
		return a.showOutcome(a.client.Controls().TriggerEvent(ctx, api.EventRequest{Kind: "advance", Advance: args[0]}))
	})
}

func (a *app) settle() *cobra.Command {
	return a.command("settle", "Let time pass until only endless retries are left", "sim settle", func(ctx context.Context, _ []string) error {
		return a.showOutcome(a.client.Controls().Settle(ctx))
	})
}

func (a *app) event() *cobra.Command {
	var cluster clusterFlags
	var advance string
	cmd := a.command("event KIND [TARGET]", "Make something happen to a node, to a pool's oldest running node, or to a workload",
		"sim event node_not_ready gpu --advance 20m\nsim event rollout_restart deployment/infer",
		func(ctx context.Context, args []string) error {
			return a.showOutcome(a.client.Controls().TriggerEvent(ctx, api.EventRequest{Kind: args[0], Target: optional(args, 1), Cluster: cluster.target(), Advance: advance}))
		})
	cmd.Flags().StringVar(&advance, "advance", "", "simulated time to pass afterwards")
	cluster.addTo(false, cmd)
	return ofKinds(cmd, simulator.Catalog().Events)
}

// askOnTerminal is confirm for the simulator's own commands, which scripts run as a matter of course.
func (a *app) askOnTerminal(ctx context.Context, question string) error {
	if !isTerminal(os.Stdin) {
		return nil
	}
	return a.confirm(ctx, "%s", question)
}

func (a *app) reset() *cobra.Command {
	return a.command("reset", "Delete the simulated world, and no file but the simulator's own", "sim reset", func(ctx context.Context, _ []string) error {
		err := a.askOnTerminal(ctx, "Delete the simulated world?")
		switch {
		case err != nil:
		case a.world != nil:
			err = a.world.Reset()
		default:
			err = a.client.Controls().Reset(ctx)
		}
		if err != nil {
			return err
		}
		return a.report(struct{}{}, "The world is empty.")
	})
}

func (a *app) limit(kind api.LimitKind, scopeNoun, short string) *cobra.Command {
	var location string
	key := func(instanceType string) api.LimitKey {
		if kind == api.Quota {
			return api.LimitKey{Kind: kind, Type: instanceType, Scope: a.arguments.Project}
		}
		return api.LimitKey{Kind: kind, Type: instanceType, Scope: location}
	}
	example := "sim " + string(kind) + " %s h100-80gb-sxm-ib.8x"
	set := a.command("set TYPE N", "Set the limit in each "+scopeNoun+", or in the one that a flag names", fmt.Sprintf(example, "set")+" 4", func(ctx context.Context, args []string) error {
		nodes, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("%q is not a number of nodes", args[1])
		}
		limit := api.Limit{LimitKey: key(args[0]), Nodes: nodes}
		if err := a.client.Controls().SetLimit(ctx, limit); err != nil {
			return err
		}
		return a.report(limit, "The %s for %s is %s in %s.", kind, limit.Type, api.Plural(nodes, "VM"), limit.Where())
	})
	lift := a.command("clear TYPE", "Lift the limit", fmt.Sprintf(example, "clear"), func(ctx context.Context, args []string) error {
		k := key(args[0])
		if err := a.client.Controls().ClearLimit(ctx, k); err != nil {
			return err
		}
		return a.report(k, "No %s is set for %s in %s.", kind, k.Type, k.Where())
	})
	cmd := group(string(kind), short, set, lift)
	if kind == api.Capacity {
		cmd.PersistentFlags().StringVar(&location, "location", "", "the one location that is meant")
	}
	return cmd
}

func faultRow(f api.Fault) []any {
	times := "until cleared"
	if f.Times > 0 {
		times = strconv.Itoa(f.Times)
	}
	return []any{f.Kind, f.NodePoolID, times, f.Triggered}
}

const faultHeader = "FAULT,POOL,TIMES,STRUCK"

func (a *app) fault() *cobra.Command {
	var req api.Fault
	var add *cobra.Command
	add = a.command("add KIND", "Arm a fault", "sim fault add join_failure --pool gpu --times 1", func(ctx context.Context, args []string) error {
		if add.Flags().Changed("times") && req.Times < 1 {
			return errors.New("--times must be at least 1; leave it out for a fault that stays")
		}
		req.Kind = args[0]
		fault, err := a.client.Controls().AddFault(ctx, req)
		if err != nil {
			return err
		}
		return a.report(fault, "Armed %s.", fault.Kind)
	})
	add.Flags().StringVar(&req.NodePoolID, "pool", "", "the one node pool to strike, by name or ID")
	add.Flags().IntVar(&req.Times, "times", 0, "how often to strike (default: until cleared)")

	list := func(ctx context.Context, _ []string) error {
		faults, err := a.client.Controls().Faults(ctx)
		if err != nil {
			return err
		}
		return a.show(faults, func() { table(faultHeader, faults, faultRow) })
	}
	disarm := a.command("clear [KIND]", "Disarm the faults of one kind, or all", "sim fault clear join_failure", func(ctx context.Context, args []string) error {
		if err := a.client.Controls().ClearFaults(ctx, optional(args, 0)); err != nil {
			return err
		}
		return a.report(struct{}{}, "Cleared.")
	})
	kinds := simulator.Catalog().Faults
	return group("fault", "Arm and disarm faults", ofKinds(add, kinds), ofKinds(disarm, kinds), a.command("list", "List the faults", "sim fault list", list))
}

func (a *app) set() *cobra.Command {
	return ofKinds(a.command("set [NAME] [VALUE]", "Change a setting, and list them all", "sim set generation 1\nsim set join_time 12m", func(ctx context.Context, args []string) error {
		var err error
		switch len(args) {
		case 1:
			err = errors.New("give a value after the setting's name")
		case 2:
			err = a.client.Controls().Set(ctx, []api.Setting{{Name: args[0], Value: args[1]}})
		}
		if err != nil {
			return err
		}
		settings, err := a.client.Controls().Settings(ctx)
		if err != nil {
			return err
		}
		return a.show(settings, func() { table("SETTING,VALUE", settings, func(s api.Setting) []any { return []any{s.Name, s.Value} }) })
	}), simulator.Catalog().Settings)
}
