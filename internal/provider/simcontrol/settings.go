package simcontrol

import (
	"context"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
	"terraform-provider-crusoe/internal/simulator"
)

const generationSetting = "generation"

type settingsModel struct {
	ID               types.String `tfsdk:"id"`
	Generation       types.Int64  `tfsdk:"generation"`
	JoinTime         types.String `tfsdk:"join_time"`
	RetryInterval    types.String `tfsdk:"retry_interval"`
	RemediationDelay types.String `tfsdk:"remediation_delay"`
	PodStartTime     types.String `tfsdk:"pod_start_time"`
	GPUStartTime     types.String `tfsdk:"gpu_start_time"`
}

func (m *settingsModel) durations() map[string]*types.String {
	return map[string]*types.String{
		"join_time":         &m.JoinTime,
		"retry_interval":    &m.RetryInterval,
		"remediation_delay": &m.RemediationDelay,
		"pod_start_time":    &m.PodStartTime,
		"gpu_start_time":    &m.GPUStartTime,
	}
}

// value is "" for a setting that the model leaves out.
func (m *settingsModel) value(name string) string {
	switch {
	case m == nil, name == generationSetting && m.Generation.IsNull():
		return ""
	case name == generationSetting:
		return m.Generation.String()
	}
	return m.durations()[name].ValueString()
}

// changeSettings sends what either model sets. What only the prior one sets goes back to its default.
func changeSettings(ctx context.Context, c *client.Client, plan, prior *settingsModel) error {
	changes := []api.Setting{}
	for _, s := range simulator.Catalog().Settings {
		if plan.value(s.Name) != "" || prior.value(s.Name) != "" {
			changes = append(changes, api.Setting{Name: s.Name, Value: plan.value(s.Name)})
		}
	}
	return c.Controls().Set(ctx, changes)
}

func sameDuration(a, b string) bool {
	x, errX := api.ParseDuration(a)
	y, errY := api.ParseDuration(b)
	return errX == nil && errY == nil && x == y
}

// NewSettingsResource returns crusoe_sim_settings.
func NewSettingsResource() resource.Resource {
	return managed.NewImmediate(managed.ImmediateKind[settingsModel]{
		TypeName: "crusoe_sim_settings",
		Noun:     "simulator settings",
		Schema:   settingsSchema,
		Apply: func(ctx context.Context, c *client.Client, plan, prior *settingsModel) error {
			plan.ID = types.StringValue("settings")
			return changeSettings(ctx, c, plan, prior)
		},
		Read: func(ctx context.Context, c *client.Client, m *settingsModel) error {
			settings, err := c.Controls().Settings(ctx)
			for _, s := range settings {
				if prior := m.durations()[s.Name]; prior != nil && tfvalue.IsSet(*prior) {
					*prior = tfvalue.RefreshString(*prior, s.Value, sameDuration)
				} else if n, err := strconv.Atoi(s.Value); err == nil && s.Name == generationSetting &&
					tfvalue.Known(m.Generation) {
					m.Generation = tfvalue.FromInt(n)
				}
			}
			return err
		},
		Delete: func(ctx context.Context, c *client.Client, m *settingsModel) error {
			return changeSettings(ctx, c, nil, m)
		},
	})
}

func settingsSchema(context.Context) schema.Schema {
	attributes := map[string]schema.Attribute{"id": attribute.Constant("Always `settings`.")}
	for _, s := range simulator.Catalog().Settings {
		description := s.Description + " Changing it affects only what starts afterwards."
		attributes[s.Name] = schema.StringAttribute{
			Optional:            true,
			MarkdownDescription: description,
			Validators:          validate.UnlessEmpty("duration", validate.Parses(api.ParseDuration)),
		}
		if s.Name == generationSetting {
			attributes[s.Name] = schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: description,
				Validators:          []validator.Int64{int64validator.OneOf(1, 2)},
			}
		}
	}
	return schema.Schema{MarkdownDescription: "Changes the simulator's timings, and the CMK generation of new " +
		"clusters. Destroying it restores the defaults of the settings that it changed.", Attributes: attributes}
}
