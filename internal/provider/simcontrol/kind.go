// Package simcontrol has the crusoe_sim_* resources and data source, which steer the simulator from HCL so that
// terraform test can stage a failure with no shell.
package simcontrol

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/validate"
)

// kindAttribute is the kind of a fault or event. Its validator and its description come from the simulator's table.
func kindAttribute(what, description string, kinds []api.Kind) schema.Attribute {
	kind := attribute.RequiredReplacing(description, validate.With(what, func(name string) error {
		if names := api.KindNames(kinds); !slices.Contains(names, name) {
			return errors.New(api.Unknown(what, name, names))
		}
		return nil
	})...)
	for _, k := range kinds {
		kind.MarkdownDescription += fmt.Sprintf("\n  - `%s`: %s", k.Name, k.Description)
	}
	return kind
}
