package cli

import (
	"context"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

func (a *app) vms() *cobra.Command {
	k := resourceCommands[api.VM]{
		app:         a,
		path:        "compute vms",
		exampleName: "np-1a2b3c4d-1",
		collection:  func() client.Collection[api.VM] { return a.client.VMs("") },
		all:         func(ctx context.Context) ([]api.VM, error) { return a.client.VMs("").List(ctx, nil) },
		find:        a.findVM,
		header:      "NAME,ID,TYPE,LOCATION,STATE",
		row:         func(v api.VM) []any { return []any{v.Name, v.ID, v.Type, v.Location, v.State} },
		describe: func(v api.VM) {
			printFields([]any{"Name:", v.Name}, []any{"ID:", v.ID}, []any{"Node pool:", v.NodePoolID}, []any{"Type:", v.Type},
				[]any{"Location:", v.Location}, []any{"State:", v.State}, []any{"Created:", v.CreatedAt})
		},
		deleteImpact: func(api.VM) string { return ", undrained" },
	}
	power := func(ctx context.Context, vm api.VM, action string) error {
		return k.change(ctx, func(ctx context.Context) (client.Changed[api.VM], error) {
			return k.collection().Update(
				ctx,
				vm.ID,
				api.VMPatch{Action: action},
				func(v api.VM) bool { return (v.State == api.StateRunning) == (action == api.ActionStart) },
			)
		})
	}
	stop := k.objectCommand(
		"stop",
		"Stop a VM; it stays in its pool, which adds another",
		func(ctx context.Context, vm api.VM) error {
			if err := a.confirm(ctx, "Stop VM %s, undrained?", vm.Name); err != nil {
				return err
			}
			return power(ctx, vm, api.ActionStop)
		},
	)
	start := k.objectCommand(
		"start",
		"Start a stopped VM",
		func(ctx context.Context, vm api.VM) error { return power(ctx, vm, api.ActionStart) },
	)
	return commandGroup(
		"vms",
		"Manage VMs",
		k.listCommand("List VMs"),
		k.getCommand("Show a VM"),
		stop,
		start,
		k.deleteCommand("Delete a VM; its pool replaces it"),
	)
}

// findVM takes a VM's ID, its name, or the name of its Node.
func (a *app) findVM(ctx context.Context, target string) (api.VM, error) {
	vm, err := a.client.VMs("").Named(ctx, api.VMName(target))
	if err == nil && target != api.VMName(target) && !api.NamesVM(target, vm.Name, vm.Location) {
		return api.VM{}, api.NotFound("%s", api.Unknown("VM", target, []string{vm.Name}))
	}
	return vm, err
}
