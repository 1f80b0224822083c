package stored

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/private"
)

const stateOnly = " Changing it affects only state."

func computed(description string) schema.Attribute {
	return schema.StringAttribute{MarkdownDescription: description, Computed: true}
}

func required(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description + attribute.InPlace,
		Required:            true,
		Validators:          validators,
	}
}

func optional(description string, validators ...validator.String) schema.StringAttribute {
	a := required(description, validators...)
	a.Required, a.Optional = false, true
	return a
}

// defaulted is an optional argument for which the API reports a value of its own choice.
func defaulted(a schema.StringAttribute) schema.StringAttribute {
	a.Computed = true
	a.PlanModifiers = append([]planmodifier.String{stringplanmodifier.UseStateForUnknown()}, a.PlanModifiers...)
	return a
}

// withheld is an argument that replaces the object, and that the API never reports. After an import, whatever the
// configuration says is taken to be right.
func withheld(a schema.StringAttribute) schema.StringAttribute {
	const description = "Another value replaces the resource."
	a.PlanModifiers = []planmodifier.String{stringplanmodifier.RequiresReplaceIf(
		func(ctx context.Context, req planmodifier.StringRequest, resp *stringplanmodifier.RequiresReplaceIfFuncResponse) {
			resp.RequiresReplace = !private.Load(ctx, req.Private).ConfigUnrecorded
		},
		description,
		description,
	)}
	return a
}
