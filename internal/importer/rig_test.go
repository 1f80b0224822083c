package importer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/importer"
	"terraform-provider-crusoe/internal/simulator"
)

// The files of the recorded fleet, and its real IDs.
const (
	fleetA      = "testdata/fleet-a/"
	fleetADump  = "../../examples/rehearsal/cluster.json"
	realProject = "0d6c8e1a-42b7-4f39-8a15-7c9e3d2b6f04"
	realCluster = "5b1f0c52-7a3e-4c1d-9e64-2f8d1a7c3b90"
	realGPUPool = "3fa2c9d4-81e6-4b07-a5d3-9c1e7f20b846"
	realSubnet  = "2c9e7b41-6f05-4a38-9d17-b84a0e3c5f62"
)

// attributes are a resource's in a state.
type attributes = map[string]any

type stateResource struct {
	Module    string          `json:"module,omitempty"`
	Mode      string          `json:"mode"`
	Type      string          `json:"type"`
	Name      string          `json:"name"`
	Instances []stateInstance `json:"instances"`
}

type stateInstance struct {
	Attributes attributes     `json:"attributes"`
	Sensitive  [][]attributes `json:"sensitive_attributes"`
}

// inputs are the recorded fleet's, for a test to change. Either may be set to nil.
type inputs struct {
	t         *testing.T
	resources []*stateResource
	dump      *fleets.List
}

func readFile(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	acctest.Must(t, err)
	return text
}

func recorded(t *testing.T) *inputs {
	var file struct{ Resources []*stateResource }
	acctest.Must(t, json.Unmarshal(readFile(t, fleetA+"terraform.tfstate"), &file))
	return &inputs{t, file.Resources, fleets.ReadList(t, fleetADump)}
}

func (in *inputs) cluster() attributes { return in.resources[0].Instances[0].Attributes }
func (in *inputs) gpu() attributes     { return in.resources[1].Instances[0].Attributes }
func (in *inputs) system() attributes  { return in.resources[2].Instances[0].Attributes }

func (in *inputs) add(kind string, values attributes) {
	r := &stateResource{"module.more", "managed", kind, "this", []stateInstance{{Attributes: values}}}
	in.resources = append(in.resources, r)
}

func (in *inputs) stateJSON() []byte {
	text, err := json.Marshal(attributes{"version": 4, "resources": in.resources})
	acctest.Must(in.t, err)
	return text
}

func (in *inputs) read() (input importer.Input) {
	in.t.Helper()
	if in.resources != nil {
		state, err := importer.ReadState("terraform.tfstate", bytes.NewReader(in.stateJSON()))
		acctest.Must(in.t, err)
		input.State = state
	}
	if in.dump != nil {
		dump, err := importer.ReadDump(in.t.Context(), "cluster.json", bytes.NewReader(in.dump.JSON()))
		acctest.Must(in.t, err)
		input.Dumps = []*importer.Dump{dump}
	}
	return input
}

// world is one in memory, after an import.
type world struct {
	*client.Client
	importer.Result
	sim *simulator.Simulator
	t   *testing.T
}

func newWorld(t *testing.T) *world {
	sim := simulator.NewInMemory()
	return &world{Client: client.New(client.Settings{}, "test", sim), sim: sim, t: t}
}

func (w *world) try(input importer.Input) (err error) {
	w.Result, err = importer.Import(w.t.Context(), w.sim, input)
	return err
}

func imported(t *testing.T, input importer.Input) *world {
	t.Helper()
	w := newWorld(t)
	acctest.Must(t, w.try(input))
	return w
}

func (in *inputs) imported() *world {
	in.t.Helper()
	return imported(in.t, in.read())
}

func (w *world) status() api.Status {
	status, err := w.Controls().Status(w.t.Context(), "")
	acctest.Must(w.t, err)
	return status
}

func (w *world) settle() {
	_, err := w.Controls().Settle(w.t.Context())
	acctest.Must(w.t, err)
}

// nodesOf returns those of a pool of the first cluster, oldest first.
func (w *world) nodesOf(poolID string) (nodes []api.NodeStatus) {
	for _, n := range w.status().Clusters[0].Nodes {
		if n.NodePoolID == poolID {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// grow adds a node to the pool gpu, and returns it.
func (w *world) grow() api.NodeStatus {
	w.t.Helper()
	id := w.IDs[realGPUPool]
	_, err := w.NodePools("").Update(patient(w.t), id, api.NodePoolPatch{Count: new(len(w.nodesOf(id)) + 1)})
	acctest.Must(w.t, err)
	nodes := w.nodesOf(id)
	return nodes[len(nodes)-1]
}

// create adds a pool of one node to the first cluster, and returns that node.
func (w *world) create(pool api.NodePoolPost) api.NodeStatus {
	w.t.Helper()
	pool.ClusterID, pool.Count = w.Result.Clusters[0].ID, 1
	result, err := w.NodePools("").Create(patient(w.t), pool)
	acctest.Must(w.t, err)
	return w.nodesOf(result.Object.ID)[0]
}

// places reports whether a new pod with these requests runs on the node.
func (w *world) places(node api.NodeStatus, requests string) bool {
	w.t.Helper()
	manifest := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {
		"nodeSelector": {"kubernetes.io/hostname": "` + node.Name + `"}, "tolerations": [{"operator": "Exists"}],
		"terminationGracePeriodSeconds": 0,
		"containers": [{"name": "a", "image": "a", "resources": {"limits": ` + requests + `}}]}}`
	_, err := w.Controls().ApplyManifest(w.t.Context(), w.Result.Clusters[0].ID, []byte(manifest))
	acctest.Must(w.t, err)
	for _, p := range w.status().Clusters[0].Pods {
		if p.Name == "probe" {
			return p.Node != ""
		}
	}
	return false
}

func (w *world) wantNotice(kind importer.NoticeKind, part string) {
	w.t.Helper()
	for _, notice := range w.Notices {
		if notice.Kind == kind && strings.Contains(notice.Text, part) {
			return
		}
	}
	w.t.Errorf("no notice of kind %s says %q: %v", kind, part, w.Notices)
}

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("wanted an error with %q, and got: %v", part, err)
	}
}

// patient gives a write the simulated time that it needs.
func patient(t *testing.T) context.Context { return client.WithTimeout(t.Context(), time.Hour) }
