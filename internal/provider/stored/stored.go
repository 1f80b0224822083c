// Package stored has the types that the simulator stores and returns, and that do nothing else: disks, instances,
// buckets and S3 keys. They exist so that a configuration which has them beside its pools can run.
//
// They refuse to change anything on a real API. We do not know what Crusoe changes in place, and a wrong guess would
// replace a disk that holds data.
package stored

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
)

// onlyStored ends the description of each type.
const onlyStored = " It is only stored: the simulator keeps it and returns it, so that a configuration which has one " +
	"can run. On a real API this provider refuses to create, change or delete one."

// kind is one row of the table of types. M is its model, T its object, and Post and Patch its two requests.
type kind[M any, T api.Object, Post, Patch any] struct {
	typeName, description string
	// attributes are those beside id and project_id.
	attributes map[string]schema.Attribute
	collection func(c *client.Client, project string) client.Collection[T]
	post       func(*M) Post
	patch      func(*M) Patch
}

type storedResource[M any, T api.Object, P managed.Model[M, T]] struct {
	*managed.Resource[M, T, P]
	noun string
}

func newResource[M any, T api.Object, P managed.Model[M, T], Post, Patch any](
	k kind[M, T, Post, Patch],
) resource.Resource {
	noun := k.collection(nil, "").Noun
	k.attributes["id"], k.attributes["project_id"] = attribute.ID("ID of the "+noun+"."), attribute.ProjectID()
	return &storedResource[M, T, P]{noun: noun, Resource: managed.NewResource[M, T, P](managed.Kind[M, T]{
		TypeName: k.typeName,
		Schema: func(context.Context) schema.Schema {
			return schema.Schema{MarkdownDescription: k.description + onlyStored, Attributes: k.attributes}
		},
		Collection: k.collection,
		Create: func(ctx context.Context, w managed.Write, plan *M) (client.Created[T], error) {
			return k.collection(w.Client, w.Project).Create(ctx, P(plan).Ref().Name, k.post(plan))
		},
		Update: func(ctx context.Context, w managed.Write, plan, _ *M) (managed.Updated[T], error) {
			// The patch has every field, and so does no harm if it is sent twice.
			return managed.Patched(k.collection(w.Client, w.Project).Update(ctx, P(plan).Ref().ID, k.patch(plan), nil))
		},
	})}
}

func (r *storedResource[M, T, P]) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) {
	if r.Client == nil || req.Plan.Raw.Equal(req.State.Raw) {
		return
	}
	if managed.Succeeded(&resp.Diagnostics, "change "+r.noun, requireSimulator(ctx, r.Client)) {
		r.Resource.ModifyPlan(ctx, req, resp)
	}
}

func requireSimulator(ctx context.Context, c *client.Client) error {
	if c.Simulated() {
		return nil
	}
	_, err := c.Locations(ctx) // any answer shows whether the endpoint is a simulator
	if unanswered := err != nil && api.StatusOf(err) == 0; unanswered || c.Simulated() {
		return err
	}
	return errors.New("this type is only stored by the simulator, and the API endpoint is not a simulator; " +
		"manage the real one with Crusoe's provider")
}
