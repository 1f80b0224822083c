package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-crusoe/internal/api"
)

// Constructors for the string attributes that most schemas are made of. Each ends the
// description with what a change does, taken from the plan modifier, so the two cannot disagree.

func (a argument) describe(description string) string {
	if a.immutable {
		return description + " Changing it replaces the resource."
	}
	return description + " Changing it updates the resource in place."
}

func (a argument) required(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: a.describe(description), PlanModifiers: []planmodifier.String{a}, Validators: validators}
}

// optional is computed too, so that an argument which was never configured can show what the platform has.
func (a argument) optional(description string, validators ...validator.String) schema.StringAttribute {
	attribute := a.required(description, validators...)
	attribute.Required, attribute.Optional, attribute.Computed = false, true, true
	return attribute
}

// trigger is an argument of one of the simulator's own resources, where any change replaces.
func trigger(required bool, description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{
		Required: required, Optional: !required, MarkdownDescription: immutable.describe(description), Validators: validators,
		PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
}

// constant is a computed attribute that never changes once it is known.
func constant(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}}
}

const aboutProject = "ID of the project. Default: the provider's project."

func projectIDAttribute() schema.StringAttribute {
	return immutableID.optional(aboutProject)
}

// kindList describes faults or events in Markdown.
func kindList(kinds []api.Kind) string {
	var text strings.Builder
	for _, k := range kinds {
		fmt.Fprintf(&text, "\n  - `%s`: %s", k.Name, k.Description)
	}
	return text.String()
}

func timeoutsBlock(ctx context.Context) schema.Block {
	block := timeouts.Block(ctx, timeouts.Opts{Create: true, Update: true, Delete: true}).(schema.SingleNestedBlock)
	for verb := range block.Attributes {
		block.Attributes[verb] = schema.StringAttribute{
			Optional: true, MarkdownDescription: "How long to wait for the " + verb + ", such as `90m`; in the simulator, simulated time. Default: `60m`. Changing it affects only state.",
			Validators: checked("timeout", func(text string) error {
				if d, err := time.ParseDuration(text); err != nil || d <= 0 {
					return fmt.Errorf("%q is not a duration above zero, such as 90m or 2h", text)
				}
				return nil
			}),
		}
	}
	return block
}
