package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
)

const (
	clusterAddress = "crusoe_kubernetes_cluster.c"
	poolAddress    = "crusoe_kubernetes_node_pool.gpu"
	plan           = "terraform plan"
	newVersion     = `"1.34.5-cmk.3"`
)

var (
	otherKey = strings.Replace(acctest.Key, "AAAA test", "AAAB test", 1)

	cluster = acctest.Block{"name": `"c"`, "version": `"1.35"`, "location": `"us-east1-a"`}
	pool    = acctest.Block{
		"name":           `"gpu"`,
		"cluster_id":     clusterAddress + ".id",
		"type":           `"a100.8x"`,
		"instance_count": "3",
		"ssh_key":        fmt.Sprintf("%q", acctest.Key),
	}
)

// fleet is a working directory whose configuration has the cluster c, and in it the pool gpu.
type fleet struct {
	*workdir
	cluster acctest.Block
}

// newFleet runs the commands, and then applies the cluster with a pool.
func newFleet(t *testing.T, gpu acctest.Block, commands ...string) *fleet {
	t.Parallel()
	f := &fleet{workdir: newWorkdir(t), cluster: cluster}
	for _, command := range commands {
		f.run(command)
	}
	f.configure(gpu)
	f.run(apply)
	return f
}

func newV1Fleet(t *testing.T, gpu acctest.Block) *fleet {
	return newFleet(t, gpu, "crusoe sim set generation 1")
}

// configure writes the configuration, with no pool if gpu is nil.
func (f *fleet) configure(gpu acctest.Block, more ...string) {
	text := requirement + f.cluster.As(clusterAddress) + strings.Join(more, "\n")
	if gpu != nil {
		text += gpu.As(poolAddress)
	}
	f.write("main.tf", text)
}

// pool reads the one pool whose name starts with gpu.
func (f *fleet) pool() api.NodePool {
	f.Helper()
	pools := slices.DeleteFunc(f.world().Pools(), func(p api.NodePool) bool { return !strings.HasPrefix(p.Name, "gpu") })
	if len(pools) != 1 {
		f.Fatalf("the pools are %+v", pools)
	}
	return pools[0]
}

func (f *fleet) wantReady(want int) {
	f.Helper()
	status, err := f.world().Controls().Status(f.Context(), "c")
	acctest.Must(f, err)
	if got := status.Clusters[0].NodePools[0].Ready; got != want {
		f.Fatalf("%d nodes are Ready, want %d", got, want)
	}
}

func (f *fleet) wantVMs(want []string) {
	f.Helper()
	if got := f.pool().InstanceIDs; !slices.Equal(got, want) {
		f.Fatalf("the VMs are %v, want %v", got, want)
	}
}
