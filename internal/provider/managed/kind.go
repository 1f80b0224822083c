package managed

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/private"
)

// Kind describes a cloud object whose model is M, and whose wire type is T.
type Kind[M any, T api.Object] struct {
	TypeName   string
	Schema     func(context.Context) schema.Schema
	Collection func(c *client.Client, project string) client.Collection[T]
	Create     func(ctx context.Context, w Write, plan *M) (client.Created[T], error)
	// Observe may be nil. It adjusts an object that a refresh has read, before the model takes it in.
	Observe func(ctx context.Context, w Write, state *M, object T) T
	// Update may be nil if every argument replaces the object.
	Update func(ctx context.Context, w Write, plan, prior *M) (Updated[T], error)
	// Delete may be nil if there is no more to do than to delete the object from its collection.
	Delete func(ctx context.Context, w Write, state *M) error
	// NameTakenAdvice is added to the error of a create whose name is taken.
	NameTakenAdvice string
}

// Write is what a kind's Create, Update and Delete work with.
type Write struct {
	Client  *client.Client
	Project string
	Private *private.State
	// Diags takes warnings. Errors are returned.
	Diags *diag.Diagnostics
}

// Updated is how far an update got. It comes with errors too.
type Updated[T api.Object] struct {
	// Object is the object once it has every planned value. It is nil if the update changed only state, or failed sooner.
	Object *T
	// Sent is true if the platform may have taken a change.
	Sent bool
}

// Patched makes the result of an update that is one patch.
func Patched[T api.Object](changed client.Changed[T], err error) (Updated[T], error) {
	if err != nil {
		return Updated[T]{Sent: changed.Sent}, err
	}
	return Updated[T]{Object: &changed.Object, Sent: true}, nil
}

// Model is a pointer to the model M of a cloud object. M embeds Object.
type Model[M any, T api.Object] interface {
	*M
	object() *Object
	Ref() api.Ref
	GetTimeouts() timeouts.Value
	// Refresh is the one mapping from the API that create, read, update and import all end in.
	Refresh(object T, priv *private.State)
}

// Object has the attributes that every cloud object has.
type Object struct {
	ID        types.String `tfsdk:"id"`
	Name      types.String `tfsdk:"name"`
	ProjectID types.String `tfsdk:"project_id"`
}

// NewObject is for data sources.
func NewObject(ref api.Ref, projectID string) Object {
	return Object{
		ID:        types.StringValue(ref.ID),
		Name:      types.StringValue(ref.Name),
		ProjectID: types.StringValue(projectID),
	}
}

func (o *Object) object() *Object { return o } //nolint:unused // it is called through Model, which the linter misses

// Ref has the object's ID and name.
func (o *Object) Ref() api.Ref { return api.Ref{ID: o.ID.ValueString(), Name: o.Name.ValueString()} }

// GetTimeouts gives the defaults. A model with a timeouts block has a method of its own.
func (*Object) GetTimeouts() timeouts.Value { return timeouts.Value{} }

// Project is the project that an existing object is in. project_id may be "", and the provider's default may have
// changed since the object was created.
func (o *Object) Project(priv *private.State) string {
	return cmp.Or(priv.InUse["project_id"], o.ProjectID.ValueString())
}
