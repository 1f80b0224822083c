package importer_test

import (
	"bytes"
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer"
)

func describePools(c importer.Cluster) (pools []string) {
	for _, p := range c.Pools {
		pools = append(pools, fmt.Sprintf("%s %s count=%d nodes=%d", p.Name, p.Type, p.Count, p.Nodes))
	}
	return pools
}

var recordedPools = []string{"gpu h100-80gb-sxm-ib.8x count=4 nodes=4", "system c1a.8x count=2 nodes=2"}

func TestAStateOrADumpIsEnoughAlone(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*inputs)
		cluster string
		pods    int
	}{
		"both":                    {func(*inputs) {}, "prod", 22},
		"a state":                 {func(in *inputs) { in.dump = nil }, "prod", 0},
		"a dump":                  {func(in *inputs) { in.resources = nil }, "imported", 22},
		"an empty state":          {func(in *inputs) { in.resources = in.resources[:0] }, "imported", 22},
		"pools with no cluster":   {func(in *inputs) { in.resources = in.resources[1:] }, "imported", 22},
		"a cluster's data source": {func(in *inputs) { in.resources[0].Mode = "data" }, "prod", 22},
	} {
		t.Run(name, func(t *testing.T) {
			in := recorded(t)
			test.change(in)
			w := in.imported()
			want(t, "the cluster", w.Result.Clusters[0].Name, test.cluster)
			want(t, "its pools", describePools(w.Result.Clusters[0]), recordedPools)
			before := w.status().Clusters[0]
			want(t, "pods", len(before.Pods), test.pods)
			want(t, "findings", len(before.Findings)+len(before.WorkloadFindings), 0)
			w.settle()
			want(t, "the cluster once settled", w.status().Clusters[0], before)

			pool, err := w.NodePools("").Get(t.Context(), w.IDs[realGPUPool])
			acctest.Must(t, err)
			want(t, "the pool's labels", pool.RequestedLabels(nil), map[string]string{"team": "ml"})
			want(t, "its taints", pool.NodeTaints, []api.Taint{{Key: "nvidia.com/gpu", Value: "true", Effect: "NoSchedule"}})
			want(t, "its next VM", w.grow().Name[:len("np-3fa2c9d4-5")], "np-3fa2c9d4-5")
		})
	}
}

func TestNodesKeepTheirNamesLabelsAndOrderOfAge(t *testing.T) {
	in := recorded(t)
	nodes := fleets.All[*corev1.Node](in.dump, "np-3fa2c9d4")
	nodes[2].CreationTimestamp = metav1.NewTime(nodes[2].CreationTimestamp.AddDate(0, 0, -1))
	w := in.imported()
	for i, n := range w.nodesOf(w.IDs[realGPUPool]) {
		dumped := nodes[[]int{2, 0, 1, 3}[i]]
		want(t, "the name", n.Name, dumped.Name)
		want(t, "the labels", n.Labels, dumped.Labels)
		want(t, "the VM", n.VMID, w.IDs[dumped.Spec.ProviderID[len("crusoe://"):]])
	}
}

func TestTheAPITakesOnlyTheSimulatorsIDs(t *testing.T) {
	input := recorded(t).read()
	input.Project = "research"
	w := imported(t, input)
	project, err := w.ProjectID(t.Context(), "research")
	acctest.Must(t, err)
	_, err = w.NodePools(project).Get(t.Context(), w.IDs[realGPUPool])
	acctest.Must(t, err)
	if _, err = w.NodePools(project).Get(t.Context(), realGPUPool); !api.IsForeignID(err) {
		t.Errorf("reading the real ID gave: %v", err)
	}
}

func TestTheGenerationIsInferred(t *testing.T) {
	for _, test := range []struct {
		name           string
		poolsSay       attributes
		version        string
		chosen, wanted int
	}{
		{"node_pool_generation", attributes{"node_pool_generation": 1, "current": 4}, "1.34.3", 0, 1},
		{"current", attributes{"current": 4}, "1.34.3-cmk.1", 0, 2},
		{"a -cmk version", nil, "1.34.3-cmk.1", 0, 1},
		{"a plain version", nil, "1.34.3", 0, 2},
		{"the user", attributes{"node_pool_generation": 2}, "1.34.3", 1, 1},
	} {
		in := recorded(t)
		in.cluster()["version"], in.cluster()["control_plane_generation"] = test.version, nil
		for _, pool := range []attributes{in.gpu(), in.system()} {
			pool["node_pool_generation"], pool["current"] = nil, nil
			maps.Copy(pool, test.poolsSay)
		}
		input := in.read()
		input.Generation = test.chosen
		w := imported(t, input)
		pool, err := w.NodePools("").Get(t.Context(), w.IDs[realGPUPool])
		acctest.Must(t, err)
		want(t, "the generation by "+test.name, w.Result.Clusters[0].Generation, test.wanted)
		want(t, "whether the pool is v2 by "+test.name, pool.V2(), test.wanted == 2)
	}
}

func TestTheDumpWinsOverTheState(t *testing.T) {
	for _, test := range []struct {
		count, vms     int
		notice, wanted string
	}{
		{6, 6, "Pool gpu has 6 nodes in the state and 4 nodes in the dump", "count=4 nodes=4"},
		{2, 2, "Pool gpu has 2 nodes in the state and 4 nodes in the dump", "count=4 nodes=4"},
		{3, 4, "Pool gpu has a count of 3 in the state, and 4 nodes in the dump", "count=3 nodes=4"},
	} {
		in := recorded(t)
		in.gpu()["instance_count"], in.gpu()["instance_ids"] = test.count, make([]string, test.vms)
		w := in.imported()
		w.wantNotice(importer.Information, test.notice)
		want(t, "the pool", describePools(w.Result.Clusters[0])[0], "gpu h100-80gb-sxm-ib.8x "+test.wanted)
		w.settle()
		want(t, "its nodes once settled", len(w.nodesOf(w.IDs[realGPUPool])), 4)
	}
}

func TestAShortPoolHasOnlyTheVMsThatItGot(t *testing.T) {
	in := recorded(t)
	in.dump, in.gpu()["instance_count"], in.gpu()["state"] = nil, 6, api.StateRunningWithError
	w := in.imported()
	w.wantNotice(importer.Information, "Pool gpu is short of nodes")
	w.settle()
	want(t, "its nodes once settled", len(w.nodesOf(w.IDs[realGPUPool])), 4)
}

func TestNodesOfAnEarlierConfigurationAreOutdated(t *testing.T) {
	in := recorded(t)
	fleets.First[*corev1.Node](in.dump, "np-3fa2c9d4-2").Status.NodeInfo.KubeletVersion = "v1.33.4"
	findings := in.imported().status().Clusters[0].Findings
	want(t, "findings", len(findings), 1)
	want(t, "the finding", fmt.Sprint(findings[0].Code, findings[0].Subjects),
		"OUTDATED_NODES[np-3fa2c9d4-2.us-east1-a.compute.internal gpu]")
}

func TestNodesOfNoKnownPoolStayAsTheyAre(t *testing.T) {
	in := recorded(t)
	in.resources = in.resources[:2]
	w := in.imported()
	w.wantNotice(importer.Information, "Nodes of no known pool stay as they are: np-c71e5b08-1.")
	acctest.Must(t, w.NodePools("").Delete(patient(t), w.IDs[realGPUPool]))
	w.settle()
	want(t, "nodes of no pool", len(w.nodesOf("")), 2)
	for _, p := range w.status().Clusters[0].Pods {
		if p.Owner == "web" && p.Status != "Running" {
			t.Errorf("%s is %s", p.Name, p.Status)
		}
	}
}

// staging is the recorded dump under other IDs.
func staging(t *testing.T) *importer.Dump {
	text := bytes.ReplaceAll(readFile(t, fleetADump), []byte("3fa2c9d4"), []byte("aaaaaaaa"))
	text = bytes.ReplaceAll(text, []byte("c71e5b08"), []byte("bbbbbbbb"))
	dump, err := importer.ReadDump(t.Context(), "staging.json", bytes.NewReader(text))
	acctest.Must(t, err)
	return dump
}

func TestEachDumpFindsItsCluster(t *testing.T) {
	const stagingID = "cccccccc-7a3e-4c1d-9e64-2f8d1a7c3b90"
	in := recorded(t)
	cluster, pool := maps.Clone(in.cluster()), maps.Clone(in.gpu())
	cluster["id"], cluster["name"] = stagingID, "staging"
	pool["id"], pool["cluster_id"] = "aaaaaaaa"+realGPUPool[8:], stagingID
	in.add("crusoe_kubernetes_cluster", cluster)
	in.add("crusoe_kubernetes_node_pool", pool)
	input := in.read()
	input.Dumps = []*importer.Dump{staging(t), input.Dumps[0]}
	clusters := imported(t, input).status().Clusters
	want(t, "the first nodes", []string{clusters[0].Name, clusters[0].Nodes[0].Name[:11], clusters[1].Nodes[0].Name[:11]},
		[]string{"prod", "np-3fa2c9d4", "np-aaaaaaaa"})
}

func TestADumpThatCannotBePlacedIsRefused(t *testing.T) {
	input := recorded(t).read()
	own, misnamed := input.Dumps[0], *input.Dumps[0]
	misnamed.Cluster = "staging"
	for wanted, input := range map[string]importer.Input{
		"staging.json: it is a dump of another cluster: none of its nodes is in a pool of terraform.tfstate; choose": {
			State: input.State, Dumps: []*importer.Dump{staging(t)},
		},
		"by its nodes' pools of prod, not of staging":            {State: input.State, Dumps: []*importer.Dump{&misnamed}},
		"cluster.json and cluster.json are dumps of one cluster": {State: input.State, Dumps: []*importer.Dump{own, own}},
		`would both be the cluster "imported"; name each`:        {Dumps: []*importer.Dump{own, staging(t)}},
	} {
		w := newWorld(t)
		wantError(t, w.try(input), wanted)
		want(t, "clusters", len(w.status().Clusters), 0)
	}
}

func TestAnImportLandsWholeOrNotAtAll(t *testing.T) {
	input := recorded(t).read()
	w := imported(t, input)
	before := w.status()
	first, second := staging(t), input.Dumps[0]
	first.Cluster, second.Cluster = "staging", "prod"
	wantError(t, w.try(importer.Input{Dumps: []*importer.Dump{first, second}}), `already has a cluster named "prod"`)
	want(t, "the world", w.status(), before)
}

func TestTheSameInputGivesTheSameWorld(t *testing.T) {
	input := recorded(t).read()
	first := imported(t, input)
	before := first.status()
	acctest.Must(t, first.NodePools("").Delete(patient(t), first.IDs[realGPUPool]))
	want(t, "a second world, after the first has changed", imported(t, input).status(), before)
}
