package modifier_test

import (
	"context"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-crusoe/internal/provider/modifier"
	"terraform-provider-crusoe/internal/provider/private"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

var (
	null, unknown, text = types.StringNull(), types.StringUnknown(), types.StringValue

	neverConfigured = &private.State{}
	configured      = &private.State{Configured: []string{"value"}}
	adopted         = &private.State{Adopted: true}
)

// testCase is one plan of a string. With no private state, the object is new.
type testCase struct {
	private                *private.State
	state, config, planned types.String
	replaces               bool
}

func TestDefault(t *testing.T) {
	run(t, modifier.Default(text("default")), map[string]testCase{
		"left out of a new object": {config: null, planned: text("default")},
		"set in a new object":      {config: text("a"), planned: text("a")},
		"removed":                  {private: configured, state: text("a"), config: null, planned: text("default")},
		"never configured":         {private: neverConfigured, state: text("a"), config: null, planned: text("a")},
		"unknown":                  {private: configured, state: text("a"), config: unknown, planned: unknown},
	})
}

func TestDefaultWhenRemoved(t *testing.T) {
	run(t, modifier.DefaultWhenRemoved(text("default")), map[string]testCase{
		"left out of a new object": {config: null, planned: unknown},
		"removed":                  {private: configured, state: text("a"), config: null, planned: text("default")},
		"never configured":         {private: neverConfigured, state: text("a"), config: null, planned: text("a")},
	})
}

func TestRevertFailedUpdate(t *testing.T) {
	failed := func(before *string) *private.State {
		s := &private.State{}
		s.BeforeFailedUpdate.Set("value", tftypes.NewValue(tftypes.String, before))
		return s
	}
	run(t, modifier.RevertFailedUpdate(), map[string]testCase{
		"reverted":         {private: failed(new("old")), state: text("new"), config: null, planned: text("old")},
		"reverted to null": {private: failed(nil), state: text("new"), config: null, planned: null},
		"tried again":      {private: failed(new("old")), state: text("new"), config: text("new"), planned: text("new")},
		"nothing failed":   {private: neverConfigured, state: text("a"), config: null, planned: text("a")},
	})
}

func TestKeepAdoptedSpelling(t *testing.T) {
	updated := &private.State{Adopted: true, Configured: []string{"value"}}
	run(t, modifier.KeepAdoptedSpelling(tfvalue.SameID), map[string]testCase{
		"another spelling":      {private: adopted, state: text("a"), config: text("A"), planned: text("a")},
		"another value":         {private: adopted, state: text("a"), config: text("b"), planned: text("b")},
		"left to the platform":  {private: adopted, state: text("a"), config: text(""), planned: text("a")},
		"emptied":               {private: updated, state: text("a"), config: text(""), planned: text("")},
		"state has no spelling": {private: adopted, state: null, config: text(""), planned: text("")},
		"unknown":               {private: adopted, state: text(""), config: unknown, planned: unknown},
		"created here":          {private: configured, state: text("a"), config: text("A"), planned: text("A")},
	})
}

func TestKeepAdoptedValue(t *testing.T) {
	run(t, modifier.KeepAdoptedValue(tfvalue.Same(tfvalue.SameID).OfValues), map[string]testCase{
		"another spelling": {private: adopted, state: text("a"), config: text("A"), planned: text("a")},
		"empty":            {private: adopted, state: text("a"), config: text(""), planned: text("")},
	})
}

func TestRequiresReplaceUnless(t *testing.T) {
	inUse := &private.State{InUse: map[string]string{"value": "a"}}
	run(t, modifier.RequiresReplaceUnless(tfvalue.SameID), map[string]testCase{
		"new object":       {config: text("a"), planned: text("a")},
		"another value":    {private: configured, state: text("a"), config: text("b"), planned: text("b"), replaces: true},
		"a first value":    {private: neverConfigured, state: null, config: text("b"), planned: text("b"), replaces: true},
		"unknown":          {private: configured, state: text("a"), config: unknown, planned: unknown, replaces: true},
		"another spelling": {private: configured, state: text("a"), config: text("A"), planned: text("A")},
		"emptied":          {private: configured, state: text("a"), config: text(""), planned: text("")},
		"removed":          {private: configured, state: text("a"), config: null, planned: text("a")},
		"the one in use":   {private: inUse, state: text(""), config: text("a"), planned: text("a")},
	})
}

func TestRequiresReplaceUnlessWithheld(t *testing.T) {
	run(t, modifier.RequiresReplaceUnlessWithheld(tfvalue.Equal), map[string]testCase{
		"withheld":         {private: adopted, state: null, config: text("a"), planned: text("a")},
		"known to be none": {private: adopted, state: text(""), config: text("a"), planned: text("a"), replaces: true},
	})
}

func TestRequiresReplaceWhenRemoved(t *testing.T) {
	run(t, modifier.RequiresReplaceWhenRemoved("default"), map[string]testCase{
		"emptied":          {private: configured, state: text("a"), config: text(""), planned: text(""), replaces: true},
		"was the default":  {private: configured, state: text("default"), config: text(""), planned: text("")},
		"never configured": {private: neverConfigured, state: text("a"), config: text(""), planned: text("")},
	})
}

func TestRequiresReplaceWhileDeleting(t *testing.T) {
	deleting := &private.State{Deleting: true}
	run(t, modifier.RequiresReplaceWhileDeleting(), map[string]testCase{
		"deleting": {private: deleting, state: text("id"), config: null, planned: unknown, replaces: true},
		"running":  {private: neverConfigured, state: text("id"), config: null, planned: text("id")},
	})
}

// run plans each case through the framework's server, because only that can make private state.
func run(t *testing.T, m planmodifier.String, cases map[string]testCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := &oneString{modifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown(), m}}
			server := providerserver.NewProtocol6(oneResource{resource: r})()
			planned, replaces := plan(t, server, c)
			if !planned.Equal(c.planned) || replaces != c.replaces {
				t.Errorf("planned %s, replacing: %t; want %s, %t", planned, replaces, c.planned, c.replaces)
			}
			if slices.Contains(r.replacedBy, "value") != c.replaces {
				t.Errorf("ReplacedBy is %q", r.replacedBy)
			}
		})
	}
}

// oneString is a resource with the one attribute "value", of which only planning is implemented.
type oneString struct {
	resource.Resource
	modifiers  []planmodifier.String
	replacedBy []string
}

func (*oneString) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "test_string"
}

func (r *oneString) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"value": schema.StringAttribute{Optional: true, Computed: true, PlanModifiers: r.modifiers},
	}
}

func (r *oneString) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, _ *resource.ModifyPlanResponse) {
	if !req.State.Raw.IsNull() {
		r.replacedBy = modifier.ReplacedBy(ctx, req)
	}
}

type oneResource struct {
	provider.Provider
	resource resource.Resource
}

func (oneResource) Metadata(context.Context, provider.MetadataRequest, *provider.MetadataResponse) {}

func (p oneResource) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return p.resource }}
}
