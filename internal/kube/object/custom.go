package object

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

// Custom is an object of a kind that k8s.io/api has no type for, such as a custom resource or its definition.
type Custom struct {
	metav1.PartialObjectMetadata
	// Fields has the other top-level fields, such as spec. Their values are replaced, and never changed in place.
	Fields map[string]json.RawMessage
}

func (c *Custom) DeepCopyObject() runtime.Object { return &Custom{*c.DeepCopy(), maps.Clone(c.Fields)} }

func (c *Custom) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &c.Fields); err != nil {
		return err
	}
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(c.Fields, key)
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, &c.PartialObjectMetadata)
}

func (c *Custom) MarshalJSON() ([]byte, error) {
	all := map[string]any{"apiVersion": c.APIVersion, "kind": c.Kind, "metadata": c.ObjectMeta}
	for key, value := range c.Fields {
		all[key] = value
	}
	return json.Marshal(all)
}
