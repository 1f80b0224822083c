package managed

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// identity names an object in an import block, and in the results of terraform query.
type identity struct {
	ID        types.String `tfsdk:"id"`
	ProjectID types.String `tfsdk:"project_id"`
}

func (r *Resource[M, T, P]) IdentitySchema(
	_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse,
) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "ID of the " + r.noun() + "."},
		"project_id": identityschema.StringAttribute{
			OptionalForImport: true,
			Description:       "ID of its project. Default: the provider's project.",
		},
	}
}

// setIdentity does nothing for a caller other than Terraform, which passes no identity.
func setIdentity(ctx context.Context, target *tfsdk.ResourceIdentity, id, project string) diag.Diagnostics {
	if target == nil {
		return nil
	}
	return target.Set(ctx, identity{ID: types.StringValue(id), ProjectID: types.StringValue(project)})
}

// ensureIdentity gives an identity to state that has none, because Terraform before 1.12 or an earlier provider wrote
// it. The framework demands one from every read and update, even of an object that is gone, and refuses a changed one.
func ensureIdentity(ctx context.Context, target *tfsdk.ResourceIdentity, id, project string) diag.Diagnostics {
	if target == nil || !target.Raw.IsFullyNull() {
		return nil
	}
	return setIdentity(ctx, target, id, project)
}

// importTarget reads what to import from an identity, or from "ID" or "ID,PROJECT_ID". project may be "".
func importTarget(ctx context.Context, req resource.ImportStateRequest, diags *diag.Diagnostics) (id, project string) {
	if req.ID == "" && req.Identity != nil {
		var given identity
		if diags.Append(req.Identity.Get(ctx, &given)...); given.ID.ValueString() == "" {
			diags.AddError("Invalid import identity", "The identity's id must not be empty.")
		}
		return given.ID.ValueString(), given.ProjectID.ValueString()
	}
	id, project, _ = strings.Cut(strings.ReplaceAll(req.ID, " ", ""), ",")
	if id == "" || strings.Contains(project, ",") {
		diags.AddError("Invalid import ID", fmt.Sprintf("Expected ID or ID,PROJECT_ID, not %q.", req.ID))
	}
	return id, project
}
