package provider

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// identity is the part of a model that every cloud object has.
type identity struct {
	ID        types.String `tfsdk:"id"`
	Name      types.String `tfsdk:"name"`
	ProjectID types.String `tfsdk:"project_id"`
}

func (i *identity) self() *identity      { return i }
func (*identity) limits() timeouts.Value { return timeouts.Value{} }
func (i *identity) project(m *memory) string {
	return cmp.Or(m.Actual["project_id"], i.ProjectID.ValueString())
}

// model is the state of a cloud object of type T. M is the struct, and the methods are on its pointer.
type model[M any, T api.Object] interface {
	*M
	self() *identity
	limits() timeouts.Value
	// refresh is the one mapping from the API that create, read, update and import all end in.
	refresh(object T, m *memory)
}

// managed is the lifecycle that all cloud objects share. A kind supplies its calls.
type managed[M any, T api.Object, P model[M, T]] struct {
	resourceBase
	collection func(c *client.Client, project string) client.Collection[T]
	create     func(ctx context.Context, w write, plan P) (client.Created[T], error)
	// update returns nil for a plan that changes only state. With an error it returns what did change, if anything.
	update func(ctx context.Context, w write, plan, prior P) (*T, error)
}

// write is the setting of a create or update.
type write struct {
	*client.Client
	project string
	*memory
	diags *diag.Diagnostics
}

func (r *managed[M, T, P]) noun() string { return r.collection(nil, "").Noun }

func (r *managed[M, T, P]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m, ok := decode[M](ctx, tfsdk.State(req.Plan), &resp.Diagnostics)
	if !ok {
		return
	}
	plan, self := P(m), P(m).self()
	timeout, diags := plan.limits().Create(ctx, client.DefaultTimeout)
	resp.Diagnostics.Append(diags...)
	ctx = client.WithTimeout(ctx, timeout)
	project, err := r.client.ProjectID(ctx, self.ProjectID.ValueString())
	if !succeeded(&resp.Diagnostics, "create "+r.noun(), err) {
		return
	}
	mem := &memory{Configured: presentIn(req.Config.Raw), Actual: map[string]string{"project_id": project}}
	created, err := r.create(ctx, write{r.client, project, mem, &resp.Diagnostics}, plan)
	if created.ID != "" {
		// State is saved whatever else went wrong: a tainted object can be kept, and a forgotten one only keeps billing.
		self.ID, self.ProjectID = types.StringValue(created.ID), types.StringValue(project)
		if created.Object != nil {
			plan.refresh(*created.Object, mem)
		}
		saveApplied(ctx, &resp.State, req.Plan, plan)
		resp.Diagnostics.Append(mem.store(ctx, resp.Private)...)
	}
	succeeded(&resp.Diagnostics, "create "+r.noun(), err, createAdvice(r.name, r.noun(), self.Name.ValueString(), created.ID, project, err)...)
}

func (r *managed[M, T, P]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	m, ok := decode[M](ctx, req.State, &resp.Diagnostics)
	if !ok || !r.canRefresh(&resp.Diagnostics) {
		return
	}
	state, self, mem := P(m), P(m).self(), recall(ctx, req.Private, req.State.Raw)
	object, err := r.collection(r.client, self.project(mem)).Get(ctx, self.ID.ValueString())
	if api.IsNotFound(err) {
		resp.State.RemoveResource(ctx)
		return
	}
	if succeeded(&resp.Diagnostics, "read "+r.noun(), err) {
		held := *m
		state.refresh(object, mem)
		self.Name = types.StringValue(object.Identity().Name)
		if !reflect.DeepEqual(held, *m) { // encoding costs more than the request, and most reads find nothing new
			resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
		}
		resp.Diagnostics.Append(mem.store(ctx, resp.Private)...)
	}
}

func (r *managed[M, T, P]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m, _ := decode[M](ctx, tfsdk.State(req.Plan), &resp.Diagnostics)
	old, ok := decode[M](ctx, req.State, &resp.Diagnostics)
	if !ok {
		return
	}
	plan, prior, mem := P(m), P(old), recall(ctx, req.Private, req.State.Raw)
	timeout, diags := plan.limits().Update(ctx, client.DefaultTimeout)
	resp.Diagnostics.Append(diags...)
	object, err := r.update(client.WithTimeout(ctx, timeout), write{r.client, prior.self().project(mem), mem, &resp.Diagnostics}, plan, prior)
	advice := fmt.Sprintf("The %s %q is still in state, and the next plan shows what is left to do.", r.noun(), prior.self().Name.ValueString())
	if object != nil {
		plan.refresh(*object, mem)
	}
	if succeeded(&resp.Diagnostics, "update "+r.noun(), err, advice) || object != nil { // otherwise the response keeps the prior state
		mem.Configured = presentIn(req.Config.Raw)
		saveApplied(ctx, &resp.State, req.Plan, plan)
	}
	resp.Diagnostics.Append(mem.store(ctx, resp.Private)...)
}

func (r *managed[M, T, P]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m, ok := decode[M](ctx, req.State, &resp.Diagnostics)
	if !ok {
		return
	}
	self := P(m).self()
	timeout, diags := P(m).limits().Delete(ctx, client.DefaultTimeout)
	resp.Diagnostics.Append(diags...)
	err := r.collection(r.client, self.project(recall(ctx, req.Private, req.State.Raw))).Delete(client.WithTimeout(ctx, timeout), self.ID.ValueString())
	succeeded(&resp.Diagnostics, "delete "+r.noun(), err, fmt.Sprintf("The %s %q is still in state. Destroy it again to retry.", r.noun(), self.Name.ValueString()))
}

// ImportState takes "ID" or "ID,PROJECT_ID".
func (r *managed[M, T, P]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id, project, _ := strings.Cut(strings.ReplaceAll(req.ID, " ", ""), ",")
	if id == "" || strings.Contains(project, ",") {
		resp.Diagnostics.AddError("Invalid import ID", fmt.Sprintf("Expected ID or ID,PROJECT_ID, not %q.", req.ID))
		return
	}
	if r.client == nil {
		resp.Diagnostics.AddError(unknownConfiguration, "Nothing can be imported until the provider's arguments are known.")
		return
	}
	project, err := r.client.ProjectID(ctx, project)
	if succeeded(&resp.Diagnostics, "import "+r.noun(), err) {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), id)...)
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("project_id"), project)...)
		resp.Diagnostics.Append((&memory{Adopted: true}).store(ctx, resp.Private)...)
	}
}

// patched is the usual end of an update function.
func patched[T api.Object](changed client.Changed[T], err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return &changed.Object, nil
}
