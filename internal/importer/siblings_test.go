package importer_test

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer"
)

// withAddOns gives the recorded GPU nodes what add-ons, a script and a hand would. It returns the add-ons' labels.
func withAddOns(in *inputs) map[string]string {
	addOns := map[string]string{
		"nvidia.com/gpu.deploy.driver":                "true",
		"nvidia.com/gpu.family":                       "hopper",
		"nvidia.com/gpu.memory":                       "81559",
		"feature.node.kubernetes.io/pci-15b3.present": "true",
	}
	nodes := fleets.All[*corev1.Node](in.dump, "np-3fa2c9d4")
	for _, n := range nodes {
		maps.Copy(n.Labels, addOns)
		n.Labels["example.com/script"] = "ran"
		n.Spec.Taints = append(n.Spec.Taints,
			corev1.Taint{Key: "example.com/script", Effect: corev1.TaintEffectPreferNoSchedule},
			corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	nodes[0].Labels["by-hand"], nodes[0].Labels["nvidia.com/mig.config"] = "yes", "all-1g.10gb"
	nodes[0].Spec.Taints = append(nodes[0].Spec.Taints, corev1.Taint{Key: "by-hand", Effect: corev1.TaintEffectNoSchedule})
	nodes[0].Status.Allocatable["nvidia.com/gpu"] = resource.MustParse("7")
	delete(nodes[3].Labels, "nvidia.com/gpu.present") // it has only just joined
	return addOns
}

// labelsOfNew returns those of a recorded GPU node, as a new node would have them.
func labelsOfNew(t *testing.T, name string, more map[string]string) map[string]string {
	labels := fleets.First[*corev1.Node](recorded(t).dump, "np-3fa2c9d4").Labels
	labels[corev1.LabelHostname] = name
	maps.Copy(labels, more)
	return labels
}

var gpuTaint = api.Taint{Key: "nvidia.com/gpu", Value: "true", Effect: "NoSchedule"}

func TestANewNodeIsLikeItsSiblings(t *testing.T) {
	in := recorded(t)
	addOns := withAddOns(in)
	in.gpu()["node_taints"] = nil // so that the GPU taint is an add-on's
	w := in.imported()
	w.wantNotice(
		importer.NotModelled,
		"has the label example.com/script=ran, the taint example.com/script:PreferNoSchedule, which",
	)
	n := w.grow()
	want(t, "its name", n.Name, "np-3fa2c9d4-5.us-east1-a.compute.internal")
	want(t, "its labels", n.Labels, labelsOfNew(t, n.Name, addOns))
	want(t, "its taints", n.Taints, []api.Taint{gpuTaint})
	// The device plugin takes 100m of the 175500m.
	want(t, "whether all that is allocatable fits", w.places(n, `{"cpu": "175400m", "nvidia.com/gpu": 8}`), true)
	want(t, "whether more fits", w.places(n, `{"cpu": "175401m"}`), false)
}

func TestWithNoStateAllThatSiblingsShareIsInherited(t *testing.T) {
	in := recorded(t)
	labels := withAddOns(in)
	labels["example.com/script"], in.resources = "ran", nil
	n := in.imported().grow()
	want(t, "its labels", n.Labels, labelsOfNew(t, n.Name, labels))
	want(t, "its taints", n.Taints, []api.Taint{gpuTaint, {Key: "example.com/script", Effect: "PreferNoSchedule"}})
}

func TestWhatThePoolStopsApplyingIsNotInherited(t *testing.T) {
	w := recorded(t).imported()
	patch := api.NodePoolPatch{NodeLabels: map[string]string{}, NodeTaints: []api.Taint{}}
	_, err := w.NodePools("").Update(patient(t), w.IDs[realGPUPool], patch)
	acctest.Must(t, err)
	n := w.grow()
	want(t, "its team", n.Labels["team"], "")
	want(t, "its taints", n.Taints, []api.Taint{})
}

func TestAReplacementPoolKeepsWhatDoesNotDependOnItsType(t *testing.T) {
	in := recorded(t)
	addOns := withAddOns(in)
	w := in.imported()
	acctest.Must(t, w.NodePools("").Delete(patient(t), w.IDs[realGPUPool]))
	team := map[string]string{"team": "ml"}

	same := w.create(api.NodePoolPost{Name: "gpu", Type: "h100-80gb-sxm-ib.8x", NodeLabels: team, SubnetID: realSubnet})
	wanted := labelsOfNew(t, same.Name, addOns)
	wanted[api.LabelPoolID] = same.NodePoolID
	want(t, "the labels of the same type", same.Labels, wanted)
	want(t, "whether more fits than on the old nodes", w.places(same, `{"cpu": "175401m"}`), false)

	other := w.create(api.NodePoolPost{Name: "next", Type: "h200-141gb-sxm-ib.8x"})
	wanted = labelsOfNew(t, other.Name, addOns)
	maps.Copy(wanted, map[string]string{
		api.LabelPoolID:          other.NodePoolID,
		api.LabelPoolName:        "next",
		api.LabelAccelerator:     "nvidia-h200-141gb-sxm-ib",
		api.LabelInstanceClass:   "h200-141gb-sxm-ib",
		"nvidia.com/gpu.product": "NVIDIA-H200",
	})
	delete(wanted, "nvidia.com/gpu.memory")
	delete(wanted, "team")
	want(t, "the labels of another type", other.Labels, wanted)
	want(t, "whether an H200 node's memory fits", w.places(other, `{"memory": "1900Gi", "nvidia.com/hostdev": 8}`), true)

	amd := w.create(api.NodePoolPost{Name: "amd", Type: "mi300x-192gb-ib.8x"})
	for key := range amd.Labels {
		if strings.HasPrefix(key, "nvidia.com/") {
			t.Errorf("an AMD node has the label %s", key)
		}
	}
	want(t, "its project", amd.Labels[api.LabelProjectID], realProject)
	want(t, "whether its GPUs fit", w.places(amd, `{"amd.com/gpu": 8}`), true)
}

func TestATypeThatTheCatalogueLacksCanBeUsed(t *testing.T) {
	for _, withState := range []bool{true, false} {
		in := recorded(t)
		in.gpu()["type"] = "r100-288gb-sxm-ib.8x"
		for _, n := range fleets.All[*corev1.Node](in.dump, "np-3fa2c9d4") {
			n.Labels[api.LabelInstanceClass] = "r100-288gb-sxm-ib"
		}
		if !withState {
			in.resources = nil
		}
		w := in.imported()
		w.wantNotice(importer.Information, "the type r100-288gb-sxm-ib.8x, which the catalogue lacks")
		want(t, "the pool's GPUs", w.status().Clusters[0].NodePools[0].GPUs, 32)
		n := w.create(api.NodePoolPost{Name: "next", Type: "r100-288gb-sxm-ib.8x"})
		want(t, "whether eight GPUs fit", w.places(n, `{"nvidia.com/gpu": 8}`), true)
		acctest.Must(
			t,
			w.Controls().
				SetLimit(t.Context(), api.Limit{LimitKey: api.LimitKey{Kind: api.Capacity, Type: "r100-288gb-sxm-ib.8x"}}),
		)
	}
}

func TestNodesOfAnyNameCanBeActedOn(t *testing.T) {
	in := recorded(t)
	fleets.First[*corev1.Node](in.dump, "np-3fa2c9d4-1").Name = "alpha"
	// The name that the next GPU node would have is taken.
	fleets.First[*corev1.Node](in.dump, "np-c71e5b08-1").Name = "np-3fa2c9d4-5"
	w := in.imported()
	_, err := w.Controls().TriggerEvent(t.Context(), api.EventRequest{Kind: "delete_node", Node: "alpha"})
	acctest.Must(t, err)
	want(t, "whether it is registered", w.nodesOf(w.IDs[realGPUPool])[0].Registered, false)
	if name := w.grow().Name; strings.HasPrefix(name, "np-3fa2c9d4-5") {
		t.Errorf("the new node is named %s", name)
	}
}
