package object

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Owner stands for the controller of some imported pods, where the model does not run it. It has the real one's kind
// and name, and is not served.
type Owner struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Replicas *int32 `json:"replicas"`
	// Scalable is set if a disruption budget can count on Replicas.
	Scalable bool                   `json:"scalable,omitempty"`
	Template corev1.PodTemplateSpec `json:"template"`
}

func (o *Owner) DeepCopyObject() runtime.Object {
	clone := &Owner{TypeMeta: o.TypeMeta, Scalable: o.Scalable, Template: *o.Template.DeepCopy()}
	o.DeepCopyInto(&clone.ObjectMeta)
	if o.Replicas != nil {
		clone.Replicas = new(*o.Replicas)
	}
	return clone
}
