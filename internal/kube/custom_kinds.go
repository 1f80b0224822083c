package kube

import (
	"encoding/json"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"terraform-provider-crusoe/internal/kube/object"
)

const kindDefinition = "CustomResourceDefinition.apiextensions.k8s.io"

// customKind returns a cluster-wide inert kind that has no Go type of its own.
func customKind(gvk schema.GroupVersionKind) Kind {
	empty := &object.Custom{}
	empty.SetGroupVersionKind(gvk)
	kind := inert(gvk.GroupVersion(), empty, clusterWide)
	kind.GroupVersionKind = gvk
	return kind
}

func definitionKind() Kind {
	kind := customKind(schema.ParseGroupKind(kindDefinition).WithVersion("v1"))
	kind.ShortNames = []string{"crd", "crds"}
	kind.Default, kind.Validate, kind.ValidateUpdate = establishDefinition, validateDefinition, validateDefinitionUpdate
	return kind
}

// definition is as much of a CustomResourceDefinition's spec as is read. Its schemas are not enforced.
type definition struct {
	Group string
	Scope string
	Names struct {
		Kind, Plural string
		ShortNames   []string
	}
	Versions []struct {
		Name   string
		Served bool
	}
	// malformed is why the spec could not be read.
	malformed error
}

func definitionOf(obj Object) definition {
	var d definition
	if spec := obj.(*object.Custom).Fields["spec"]; spec != nil {
		d.malformed = json.Unmarshal(spec, &d)
	}
	return d
}

func (d definition) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.Group, Kind: d.Names.Kind}
}

// establishDefinition reports the conditions that clients wait for before they use a new kind.
func establishDefinition(obj Object) {
	if crd := obj.(*object.Custom); crd.Fields != nil {
		crd.Fields["status"] = json.RawMessage(
			`{"conditions":[{"status":"True","type":"NamesAccepted"},{"status":"True","type":"Established"}]}`)
	}
}

func validateDefinition(p *object.Problems, obj Object) {
	d, spec := definitionOf(obj), field.NewPath("spec")
	if d.malformed != nil {
		p.Add(field.Invalid(spec, field.OmitValueType{}, d.malformed.Error()))
		return
	}
	p.Metadata(obj, apivalidation.NameIsDNSSubdomain)
	p.InvalidIf(obj.GetName() != d.Names.Plural+"."+d.Group, field.NewPath("metadata", "name"), obj.GetName(),
		`must be spec.names.plural+"."+spec.group`)
	p.InvalidIf(!strings.Contains(d.Group, "."), spec.Child("group"), d.Group,
		"should be a domain with at least one dot")
	p.InvalidFor(validation.IsDNS1035Label(d.Names.Plural), spec.Child("names", "plural"), d.Names.Plural)
	p.InvalidFor(validation.IsDNS1035Label(strings.ToLower(d.Names.Kind)), spec.Child("names", "kind"), d.Names.Kind)
	object.OneOf(p, spec.Child("scope"), d.Scope, "Cluster", "Namespaced")
	if len(d.Versions) == 0 {
		p.Add(field.Required(spec.Child("versions"), ""))
	}
	for i, version := range d.Versions {
		p.InvalidFor(validation.IsDNS1035Label(version.Name), spec.Child("versions").Index(i), version.Name)
	}
}

// validateDefinitionUpdate keeps what a kind's objects are stored under.
func validateDefinitionUpdate(p *object.Problems, obj, old Object) {
	d, was := definitionOf(obj), definitionOf(old)
	p.Immutable(field.NewPath("spec", "scope"), d.Scope, was.Scope)
	p.Immutable(field.NewPath("spec", "names", "kind"), d.Names.Kind, was.Names.Kind)
}

// CustomKinds returns what the cluster's CustomResourceDefinitions define in an API group, or in all if it is
// empty: one Kind for each version that is served. An object is the same in all its versions.
func (c *Cluster) CustomKinds(group string) []Kind {
	var kinds []Kind
	for _, ref := range c.store.InertRefs(kindDefinition, metav1.NamespaceAll) {
		if _, itsGroup, _ := strings.Cut(ref.Name, "."); group != "" && group != itsGroup {
			continue
		}
		d := definitionOf(c.store.Inert(ref))
		for _, version := range d.Versions {
			if version.Served {
				kind := customKind(d.groupKind().WithVersion(version.Name))
				kind.Plural, kind.ShortNames = d.Names.Plural, d.Names.ShortNames
				kind.Namespaced = d.Scope == "Namespaced"
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}
