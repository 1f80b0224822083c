package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// kind gives clusters, pools and VMs their list, get and delete commands.
type kind[T api.Object] struct {
	*app
	// path is the words before the verb, and sample a name, for examples.
	path, sample string
	collection   func() client.Collection[T]
	all          func(context.Context) ([]T, error)
	find         func(ctx context.Context, target string) (T, error)
	header       string
	row          func(T) []any
	describe     func(T)
	// loss says what a delete costs.
	loss func(T) string
}

func (k kind[T]) list(short string) *cobra.Command {
	return k.command("list", short, k.path+" list", func(ctx context.Context, _ []string) error {
		objects, err := k.all(ctx)
		if err != nil {
			return err
		}
		return k.show(objects, func() { table(k.header, objects, k.row) })
	})
}

// targeted makes a command that acts on one object, and completes its name.
func (k kind[T]) targeted(verb, short string, run func(context.Context, T) error) *cobra.Command {
	cmd := k.command(verb+" NAME|ID", short, k.path+" "+verb+" "+k.sample, func(ctx context.Context, args []string) error {
		object, err := k.find(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, object)
	})
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 && k.connect() == nil {
			objects, _ := k.all(cmd.Context()) // a shell has nowhere to show an error
			for _, o := range objects {
				names = append(names, o.Identity().Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func (k kind[T]) get(short string) *cobra.Command {
	return k.targeted("get", short, func(_ context.Context, object T) error { return k.print(object) })
}

func (k kind[T]) print(object T) error { return k.show(object, func() { k.describe(object) }) }

func (k kind[T]) remove(short string) *cobra.Command {
	return k.targeted("delete", short, func(ctx context.Context, object T) error {
		objects, ref := k.collection(), object.Identity()
		if err := k.confirm(ctx, "Delete %s %s%s?", objects.Noun, ref.Name, k.loss(object)); err != nil {
			return err
		}
		if _, err := waiting(ctx, k.app, "Deleting", func(ctx context.Context) (struct{}, error) { return struct{}{}, objects.Delete(ctx, ref.ID) }); err != nil {
			return err
		}
		return k.report(ref, "Deleted %s %s.", objects.Noun, ref.Name)
	})
}

// create runs a create and prints the new object. An error says so if the object exists all the same.
func (k kind[T]) create(ctx context.Context, create func(context.Context) (client.Created[T], error)) error {
	created, err := waiting(ctx, k.app, "Creating", create)
	switch {
	case err != nil && created.ID != "":
		return fmt.Errorf("%w; the %s exists, with the ID %s", err, k.collection().Noun, created.ID)
	case err != nil:
		return err
	}
	warnOf(created.Details)
	return k.print(*created.Object)
}

// change runs an update and prints the object.
func (k kind[T]) change(ctx context.Context, change func(context.Context) (client.Changed[T], error)) error {
	changed, err := waiting(ctx, k.app, "Updating", change)
	if err != nil {
		return err
	}
	warnOf(changed.Details)
	return k.print(changed.Object)
}

func warnOf(details api.OperationDetails) {
	for _, message := range []string{details.Warning, details.Error, api.BudgetWarning(details.BrokenBudgets)} {
		if message != "" {
			warn(message)
		}
	}
}

// clusterFlags are the two ways to name a cluster.
type clusterFlags struct{ name, id string }

func (f *clusterFlags) addTo(required bool, commands ...*cobra.Command) {
	for _, cmd := range commands {
		cmd.Flags().StringVar(&f.name, "cluster-name", "", "cluster, by name")
		cmd.Flags().StringVar(&f.id, "cluster-id", "", "cluster, by ID")
		cmd.MarkFlagsMutuallyExclusive("cluster-name", "cluster-id")
		if required {
			cmd.MarkFlagsOneRequired("cluster-name", "cluster-id")
		}
	}
}

// target is for the simulator's controls, which take either.
func (f *clusterFlags) target() string { return f.name + f.id }

// resolve returns the cluster's ID, or "" if none was named.
func (f *clusterFlags) resolve(ctx context.Context, c *client.Client) (string, error) {
	if f.name == "" {
		return f.id, nil
	}
	cluster, err := c.Clusters("").Named(ctx, f.name)
	return cluster.ID, err
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
