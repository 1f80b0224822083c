package kube

import (
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// maxInertObjects is how many objects of one inert kind a namespace may hold.
const maxInertObjects = 10_000

func isInert(kind string) bool { return KindNamed(kind).Inert }

// prepareInert is prepare for an inert kind. It keeps owners and finalizers, though neither has any effect.
func prepareInert(kind Kind, obj Object) error {
	withKind(obj).SetResourceVersion("")
	obj.SetDeletionTimestamp(nil)
	kind.Default(obj)
	problems := &object.Problems{}
	kind.Validate(problems, obj)
	return invalid(RefOf(obj), problems)
}

// putInert stores a prepared object, which the caller no longer uses.
func (c *Cluster) putInert(obj Object) error {
	ref := RefOf(obj)
	// Patches could otherwise grow an object without end.
	if body, _ := json.Marshal(obj); len(body) > MaxManifestBytes {
		return apierrors.NewRequestEntityTooLargeError("the limit for an object is 4 MiB")
	}
	if c.store.Inert(ref) == nil {
		if c.store.InertCount(ref.Kind, ref.Namespace) >= maxInertObjects {
			return forbidden(ref, fmt.Errorf("the limit is %d of a kind in a namespace", maxInertObjects))
		}
		obj.SetUID(c.store.UID(c.store.NextSerial()))
		obj.SetCreationTimestamp(c.store.Now.Meta())
	}
	c.store.PutInert(obj)
	return nil
}

// deleteInert deletes an object, and with a CustomResourceDefinition the objects of its kind.
func (c *Cluster) deleteInert(ref Ref) {
	if ref.Kind == kindDefinition {
		defined := definitionOf(c.store.Inert(ref)).groupKind().String()
		for _, custom := range c.store.InertRefs(defined, metav1.NamespaceAll) {
			c.store.DeleteInert(custom)
		}
	}
	c.store.DeleteInert(ref)
}
