package private

import (
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Values holds values of any type by argument, in Terraform's own MessagePack encoding.
type Values map[string][]byte

// Has reports whether there is a value for the argument. That value may be null.
func (v Values) Has(argument string) bool { return v[argument] != nil }

// Get returns an argument's value, if there is one of that type.
func (v Values) Get(argument string, valueType tftypes.Type) (tftypes.Value, bool) {
	value, err := tfprotov6.DynamicValue{MsgPack: v[argument]}.Unmarshal(valueType)
	return value, err == nil
}

// Set stores an argument's value.
func (v *Values) Set(argument string, value tftypes.Value) {
	if *v == nil {
		*v = Values{}
	}
	encoded, _ := tfprotov6.NewDynamicValue(value.Type(), value) // a value always encodes as its own type
	(*v)[argument] = encoded.MsgPack
}
