package e2e_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
)

const secret = "aHVudGVyMi1zZWNyZXQ"

// remote points Terraform at a server of the test's own.
func (w *workdir) remote(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	w.Cleanup(server.Close)
	w.env = append(w.env, "CRUSOE_API_ENDPOINT="+server.URL+"/v1", "CRUSOE_ACCESS_KEY_ID=id", "CRUSOE_SECRET_KEY="+secret)
}

// forward passes a request to a world, and its answer back with the body edited.
func forward(world acctest.World, w http.ResponseWriter, r *http.Request, edit func([]byte) []byte) {
	resp, err := world.RoundTrip(r)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	w.Header().Set(api.SimulatorTimeHeader, resp.Header.Get(api.SimulatorTimeHeader))
	w.WriteHeader(resp.StatusCode)
	_, _ = w.Write(edit(body))
}

const standInPool = requirement + `
variable "nodes" { default = 2 }
variable "key" { default = "` + acctest.Key + `" }

resource "crusoe_kubernetes_node_pool" "gpu" {
  name                   = "gpu"
  project_id             = "11111111-1111-4111-8111-111111111111"
  cluster_id             = "6f8e2a1b-7b1d-4c8e-a9f2-8e3d6c1f2a0c"
  type                   = "h100-80gb-sxm-ib.8x"
  instance_count         = var.nodes
  ssh_key                = var.key
  transport_partition_id = "66666666-6666-4666-8666-666666666666"
}
`

func (w *workdir) poolsOfProject(world acctest.World) []api.NodePool {
	pools, err := world.NodePools("11111111-1111-4111-8111-111111111111").InCluster(w.Context(), "")
	acctest.Must(w, err)
	return pools
}

// The state and the objects were recorded with Crusoe's provider 1.1.1, against a fake.
func TestStateOfCrusoesProviderPlansNothing(t *testing.T) {
	t.Parallel()
	w := newWorkdir(t)
	w.copy("testdata/vendor-state")
	w.write("cli.tfrc", "provider_installation {\ndev_overrides {\n\"registry.terraform.io/crusoecloud/crusoe\" = \""+bin+"\"\n}\n}\n")
	w.write("main.tf", strings.Replace(read(t, w.dir+"/main.tf"), `"crusoecloud/`, `"registry.terraform.io/crusoecloud/`, 1)) // for OpenTofu
	w.env = []string{"TF_CLI_CONFIG_FILE=" + w.dir + "/cli.tfrc"}

	// In the simulator its objects are not gone, but unknown.
	before := read(t, w.dir+"/terraform.tfstate")
	w.run("! "+apply, "did not issue the ID", "state is as it was")
	w.run("! "+destroy+" -refresh=false", "did not issue the ID")
	if after := read(t, w.dir+"/terraform.tfstate"); strings.Count(after, `"id":`) != strings.Count(before, `"id":`) {
		t.Fatalf("state became %s", after)
	}
	w.write("terraform.tfstate", before)

	var objects map[string][]json.RawMessage
	acctest.Must(t, json.Unmarshal([]byte(read(t, w.dir+"/api-objects.json")), &objects))
	w.remote(func(w http.ResponseWriter, r *http.Request) {
		for _, object := range objects[path.Base(path.Dir(r.URL.Path))] {
			if bytes.Contains(object, []byte(`"id": "`+path.Base(r.URL.Path))) && r.Method == http.MethodGet {
				_, _ = w.Write(object)
				return
			}
		}
		http.NotFound(w, r)
	})
	w.run(emptyPlan + " -refresh=false")
	w.env = append(w.env, "TF_LOG=debug")
	if log := w.run(emptyPlan, "Crusoe API request", "status=200"); strings.Contains(log, secret) || strings.Contains(log, "Bearer") {
		t.Error("the log holds a secret")
	}
	w.env = w.env[:len(w.env)-1]

	// That provider may have computed the labels, so a configuration without them does not strip them.
	labels := regexp.MustCompile(`(?s)requested_node_labels = \{.*?\}`)
	w.write("main.tf", labels.ReplaceAllString(read(t, w.dir+"/main.tf"), ""))
	w.run(emptyPlan, "Settings are left as they are", "requested_node_labels = {}")

	w.write("sim.tf", "resource \"crusoe_sim_fault\" \"f\" {\nkind = \"join_failure\"\n}\n")
	w.run("! "+apply+" -target crusoe_sim_fault.f", "is not a simulator")
}

func TestWhatAnOlderServerWithholdsIsRecordedOnce(t *testing.T) {
	t.Parallel()
	w := newWorkdir(t)
	w.write("main.tf", standInPool)
	world, withheld := w.world(), regexp.MustCompile(`,"(ssh_public_key|transport_partition_id)":"[^"]*"`)
	w.remote(func(w http.ResponseWriter, r *http.Request) {
		forward(world, w, r, func(body []byte) []byte { return withheld.ReplaceAll(body, nil) })
	})
	w.run(apply)
	w.run(emptyPlan)
	pool := w.poolsOfProject(world)[0]
	w.run("terraform state rm crusoe_kubernetes_node_pool.gpu")
	w.run("terraform import crusoe_kubernetes_node_pool.gpu " + pool.ID + "," + pool.ProjectID)
	w.run(apply, "0 added, 1 changed, 0 destroyed", "Values are recorded, not applied")
	w.run(emptyPlan)
	w.env = append(w.env, "TF_VAR_key="+otherKey)
	w.run("terraform plan", "must be replaced")
}

func TestAnInterruptedCreateKeepsItsPool(t *testing.T) {
	t.Parallel()
	w := newWorkdir(t)
	w.write("main.tf", standInPool)
	world, waiting, once := w.world(), make(chan struct{}), sync.Once{}
	w.remote(func(w http.ResponseWriter, r *http.Request) {
		hold := false
		if strings.HasSuffix(r.URL.Path, "/sim/wait") {
			once.Do(func() { hold = true })
		}
		if hold {
			_, _ = io.Copy(io.Discard, r.Body)
			close(waiting)
			<-r.Context().Done()
			return
		}
		forward(world, w, r, bytes.Clone)
	})
	var output bytes.Buffer
	cmd := w.command(apply)
	cmd.Stdout, cmd.Stderr = &output, &output
	acctest.Must(t, cmd.Start())
	<-waiting
	acctest.Must(t, cmd.Process.Signal(os.Interrupt))
	if err := cmd.Wait(); err == nil || !strings.Contains(unwrap(output.String()), "interrupted. The node pool \"gpu\"") {
		t.Fatalf("%v: %s", err, &output)
	}
	w.run("terraform untaint crusoe_kubernetes_node_pool.gpu")
	w.run(emptyPlan)
}

func TestWhatThePlatformChangesInAClusterReplacesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkdir(t)
	config := func(version, addOns string) {
		w.write("main.tf", requirement+"resource \"crusoe_kubernetes_cluster\" \"c\" {\nname = \"c\"\nlocation = \"l\"\nversion = \""+version+"\"\nadd_ons = ["+addOns+"]\n}\n")
	}
	config("1.35", `"asked"`)
	w.run(apply)
	world, platform := w.world(), strings.NewReplacer(`"1.35.5"`, `"1.36.1"`, `["asked"]`, `["added","asked"]`)
	w.remote(func(w http.ResponseWriter, r *http.Request) {
		forward(world, w, r, func(body []byte) []byte { return []byte(platform.Replace(string(body))) })
	})
	w.run(emptyPlan, "now runs 1.36.1, not 1.35")
	config("1.36", `"asked", "added"`)
	w.run(apply, "0 added, 1 changed, 0 destroyed")
	w.run(emptyPlan)
}

func TestAStoredTypeChangesNothingOnARealAPI(t *testing.T) {
	t.Parallel()
	w := newWorkdir(t)
	w.copy(examples + "provider")
	w.write("main.tf", read(t, examples+"resources/crusoe_storage_disk/resource.tf")+
		read(t, examples+"resources/crusoe_storage_s3_key/resource.tf"))
	w.remote(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("it sent %s %s", r.Method, r.URL)
		}
		_, _ = io.WriteString(rw, `{"items":[]}`)
	})
	w.run("! "+apply, "Cannot change disk", "Cannot create S3 key", "the API endpoint is not a simulator")
}
