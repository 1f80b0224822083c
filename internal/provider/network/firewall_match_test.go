package network

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/provider/tfvalue"
)

func TestARefreshKeepsTheFormAndShowsDrift(t *testing.T) {
	noText, noList := types.StringNull(), types.ListNull(types.StringType)
	text := types.StringValue
	list := func(ports ...string) types.List { return tfvalue.FromStrings(ports) }
	for name, c := range map[string]struct {
		text, wantText           types.String
		list, reported, wantList types.List
	}{
		"a string in another order": {text("80, 22"), text("80, 22"), noList, list("22", "80"), noList},
		"a list with a wildcard":    {noText, noText, list("*"), list("1-65535"), list("*")},
		"no ports, which means all": {noText, noText, noList, list("1-65535"), noList},
		"drift of a string":         {text("22"), text("23"), noList, list("23"), noList},
		"drift of a list":           {noText, noText, list("22"), list("23"), list("23")},
		"drift from all ports":      {noText, noText, noList, list("23"), list("23")},
		"drift to no ports":         {noText, noText, list("22"), list(), noList},
		"drift after an import":     {text("22"), text("23"), list("22"), list("23"), list("23")},
	} {
		field{text: &c.text, list: &c.list, same: samePorts}.refresh(c.reported, false)
		if !c.text.Equal(c.wantText) || !c.list.Equal(c.wantList) {
			t.Errorf("%s: got %s and %s, want %s and %s", name, c.text, c.list, c.wantText, c.wantList)
		}
	}
}
