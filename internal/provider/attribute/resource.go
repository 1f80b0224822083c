// Package attribute has the schema attributes, and the parts of descriptions, that several resources share.
package attribute

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-crusoe/internal/provider/modifier"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
)

// Every argument's description ends with what a change does.
const (
	Replaces = " Changing it replaces the resource."
	InPlace  = " Changing it updates the resource in place."
)

// AboutProject describes project_id.
const AboutProject = "ID of the project. Default: the provider's project."

// ID is the id of a cloud object.
func ID(description string) schema.StringAttribute {
	id := Constant(description)
	id.PlanModifiers = append(id.PlanModifiers, modifier.RequiresReplaceWhileDeleting())
	return id
}

// Constant is a computed string that never changes once it is known.
func Constant(description string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description,
		Computed:            true,
		PlanModifiers:       []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
	}
}

// RequiredReplacing is a required string with one spelling, so that any change replaces the resource.
func RequiredReplacing(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description + Replaces,
		Required:            true,
		Validators:          validators,
		PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
}

// OptionalReplacing is like RequiredReplacing, but may be left out.
func OptionalReplacing(description string, validators ...validator.String) schema.StringAttribute {
	attribute := RequiredReplacing(description, validators...)
	attribute.Required, attribute.Optional = false, true
	return attribute
}

// ProjectID is the project_id of a cloud object.
func ProjectID() schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: AboutProject + Replaces,
		Optional:            true,
		Computed:            true,
		PlanModifiers: []planmodifier.String{
			stringplanmodifier.UseStateForUnknown(),
			modifier.KeepAdoptedSpelling(tfvalue.SameID),
			modifier.RequiresReplaceUnless(tfvalue.SameID),
		},
	}
}

// ParentID is the required ID of what an object is in, such as a pool's cluster.
func ParentID(what, description string) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description + Replaces,
		Required:            true,
		Validators:          validate.NotEmpty(what),
		PlanModifiers: []planmodifier.String{
			modifier.KeepAdoptedSpelling(tfvalue.SameID),
			modifier.RequiresReplaceUnless(tfvalue.SameID),
		},
	}
}

// Timeouts is the standard timeouts block, with our descriptions and a check that each duration is above zero.
func Timeouts(ctx context.Context) schema.Block {
	block := timeouts.Block(ctx, timeouts.Opts{Create: true, Update: true, Delete: true}).(schema.SingleNestedBlock)
	for verb := range block.Attributes {
		block.Attributes[verb] = schema.StringAttribute{
			MarkdownDescription: "How long to wait for the " + verb + ", such as `90m`. " +
				"The simulator counts simulated time. Default: `60m`. Changing it affects only state.",
			Optional:   true,
			Validators: validate.With("timeout", CheckTimeout),
		}
	}
	return block
}

// CheckTimeout checks a duration to wait for.
func CheckTimeout(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d <= 0 {
		return fmt.Errorf("%q is not a duration above zero, such as 90m or 2h", text)
	}
	return nil
}
