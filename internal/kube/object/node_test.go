package object_test

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// A change that UnchangedSince missed would never be stored.
func TestUnchangedSinceSeesEveryField(t *testing.T) {
	for i := range reflect.TypeFor[object.Node]().NumField() {
		node := &object.Node{Taints: []corev1.Taint{{Key: "a"}}}
		copied := node.Copy()
		if !node.UnchangedSince(&copied) {
			t.Fatal("a node differs from its copy")
		}
		switch field := reflect.ValueOf(node).Elem().Field(i); field.Interface().(type) {
		case string:
			field.SetString("other")
		case bool:
			field.SetBool(true)
		case time.Time:
			field.Set(reflect.ValueOf(time.Unix(1, 0)))
		case []corev1.Taint:
			node.Taints[0].Value = "edited in place"
		default:
			field.Set(reflect.MakeMap(field.Type()))
		}
		if node.UnchangedSince(&copied) {
			t.Errorf("a change of %s is not seen", reflect.TypeFor[object.Node]().Field(i).Name)
		}
	}
}
