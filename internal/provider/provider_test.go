package provider_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider"
)

const (
	poolAddress    = "crusoe_kubernetes_node_pool.test"
	clusterAddress = "crusoe_kubernetes_cluster.test"
	h100           = "h100-80gb-sxm-ib.8x"
	someID         = "22222222-2222-4222-8222-222222222222"
	otherID        = "33333333-3333-4333-8333-333333333333"

	update  = plancheck.ResourceActionUpdate
	replace = plancheck.ResourceActionReplace
	create  = plancheck.ResourceActionCreate
	noop    = plancheck.ResourceActionNoop
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err == nil {
		err = acctest.Isolate(home)
	}
	if err == nil && acctest.Enabled() {
		var path string
		path, err = acctest.Terraform()
		_ = os.Setenv("TF_ACC_TERRAFORM_PATH", path)
		if strings.Contains(filepath.Base(path), "tofu") {
			_ = os.Setenv("TF_ACC_PROVIDER_HOST", "registry.opentofu.org")
			_ = os.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp")
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

type block = acctest.Block

func quoted(text string) string { return fmt.Sprintf("%q", text) }

var (
	cluster = block{"name": `"demo"`, "version": `"1.35"`, "location": `"us-east1-a"`}
	pool    = block{
		"name":           `"gpu"`,
		"cluster_id":     clusterAddress + ".id",
		"type":           quoted(h100),
		"instance_count": "2",
		"ssh_key":        quoted(acctest.Key),
	}
)

// rig is one acceptance test: a world of its own, and the steps so far.
type rig struct {
	acctest.World
	t *testing.T
	// header configures the provider. extra is HCL that each later step includes.
	header, extra string
	cluster       block
	steps         []resource.TestStep
}

var profiles sync.Mutex

// newRig reaches its world in process or, with CRUSOE_TEST_SOCKET set, over a socket with signed requests.
func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{World: acctest.NewWorld(t, t.TempDir()), t: t, cluster: cluster}
	r.header = fmt.Sprintf("provider \"crusoe\" {\nsimulator_dir = %q\n}\n", r.Dir())
	if os.Getenv("CRUSOE_TEST_SOCKET") != "" {
		server := r.Serve()
		r.header = fmt.Sprintf(
			"provider \"crusoe\" {\napi_endpoint = %q\nprofile = %q\n}\n",
			server.Endpoint,
			server.AccessKeyID,
		)
		profiles.Lock()
		defer profiles.Unlock()
		path := filepath.Join(os.Getenv("HOME"), ".crusoe", "config")
		text, _ := os.ReadFile(path)
		text = fmt.Appendf(text, "[%s]\naccess_key_id = %[1]q\nsecret_key = %q\n", server.AccessKeyID, server.SecretKey)
		acctest.Must(t, os.WriteFile(path+".new", text, 0o600))
		acctest.Must(t, os.Rename(path+".new", path))
	}
	return r
}

func (r *rig) config(p block) string {
	text := r.header + r.extra + r.cluster.As(clusterAddress)
	if p != nil {
		text += p.As(poolAddress)
	}
	return text
}

// add appends a step, and returns it for changes until the next one is added.
func (r *rig) add(step resource.TestStep) *resource.TestStep {
	r.steps = append(r.steps, step)
	return &r.steps[len(r.steps)-1]
}

// applyTo expects an action on one resource. As after every step, the framework then demands an empty plan.
func (r *rig) applyTo(
	address string,
	action plancheck.ResourceActionType,
	p block,
	checks ...resource.TestCheckFunc,
) *resource.TestStep {
	return r.add(resource.TestStep{
		Config: r.config(p),
		Check:  resource.ComposeAggregateTestCheckFunc(checks...),
		ConfigPlanChecks: resource.ConfigPlanChecks{
			PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)},
		},
	})
}

func (r *rig) apply(action plancheck.ResourceActionType, p block, checks ...resource.TestCheckFunc) *resource.TestStep {
	return r.applyTo(poolAddress, action, p, checks...)
}

// refuse expects the plan to fail with these words, however Terraform wraps them.
func (r *rig) refuse(p block, message string) {
	r.add(resource.TestStep{Config: r.config(p), PlanOnly: true, ExpectError: words(message)})
}

func words(message string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(message), " ", `\s+`))
}

func (r *rig) run() {
	p := provider.New("test")
	defer p.Close()
	resource.Test(r.t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"crusoe": providerserver.NewProtocol6WithError(p),
		},
		Steps: r.steps,
		CheckDestroy: func(*terraform.State) error {
			status, err := r.Controls().Status(context.Background(), "")
			if len(status.Clusters)+len(status.Faults)+len(status.Limits) > 0 {
				return fmt.Errorf("left behind: %+v", status)
			}
			return err
		},
	})
}

// attr checks pairs of attribute and value in state. "null" is for an attribute that is not there.
func attr(address string, pairs ...string) resource.TestCheckFunc {
	var checks []resource.TestCheckFunc
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] == "null" {
			checks = append(checks, resource.TestCheckNoResourceAttr(address, pair[0]))
		} else {
			checks = append(checks, resource.TestCheckResourceAttr(address, pair[0], pair[1]))
		}
	}
	return resource.ComposeAggregateTestCheckFunc(checks...)
}

// engineHas checks one thing about the pool that state names, as the engine has it.
func engineHas[T any](r *rig, get func(api.NodePool) T, want T) resource.TestCheckFunc {
	return func(s *terraform.State) error {
		attributes := s.RootModule().Resources[poolAddress].Primary.Attributes
		p, err := r.NodePools(attributes["project_id"]).Get(context.Background(), attributes["id"])
		if err == nil && !reflect.DeepEqual(get(p), want) {
			err = fmt.Errorf("the engine has %v, want %v", get(p), want)
		}
		return err
	}
}

// outside changes the pool behind Terraform's back.
func (r *rig) outside(patch api.NodePoolPatch) func() {
	return func() {
		_, err := r.NodePools("").Update(context.Background(), r.Pools()[0].ID, patch)
		acctest.Must(r.t, err)
	}
}

func (r *rig) cause(h api.EventRequest) func() {
	return func() {
		_, err := r.Controls().TriggerEvent(context.Background(), h)
		acctest.Must(r.t, err)
	}
}

func TestEveryAttributeIsDescribed(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(
		provider.New("test"),
	)().GetProviderSchema(
		t.Context(),
		&tfprotov6.GetProviderSchemaRequest{},
	)
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatal(err, schemas.Diagnostics)
	}
	saysWhatAChangeDoes := regexp.MustCompile(`Changing|Turning|Lowering`)
	var check func(where string, managed bool, attributes []*tfprotov6.SchemaAttribute, blocks []*tfprotov6.SchemaNestedBlock)
	check = func(where string, managed bool, attributes []*tfprotov6.SchemaAttribute, blocks []*tfprotov6.SchemaNestedBlock) {
		for _, a := range attributes {
			if a.Description == "" || managed && (a.Required || a.Optional) && !saysWhatAChangeDoes.MatchString(a.Description) {
				t.Errorf("%s.%s: %q", where, a.Name, a.Description)
			}
			if a.NestedType != nil {
				check(where+"."+a.Name, managed, a.NestedType.Attributes, nil)
			}
		}
		for _, b := range blocks {
			check(where+"."+b.TypeName, managed, b.Block.Attributes, b.Block.BlockTypes)
		}
	}
	for name, s := range schemas.ResourceSchemas {
		check(name, true, s.Block.Attributes, s.Block.BlockTypes)
	}
	for name, s := range schemas.DataSourceSchemas {
		check("data."+name, false, s.Block.Attributes, nil)
	}
}
