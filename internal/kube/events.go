package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// maxEvents is how many events are stored. Those that follow from a pod's state
// are worked out when read instead, so a busy cluster never crowds them out.
const maxEvents = 300

type event struct {
	At      instant   `json:"at"`
	Object  Ref       `json:"object"`
	UID     types.UID `json:"uid,omitempty"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`

	warning bool
}

// RecordEvent records a Kubernetes event about a pod or workload, unless it has that event already.
func (c *Cluster) RecordEvent(ref Ref, reason, message string) {
	e := event{At: c.now, Object: ref, Reason: reason, Message: message}
	if p := c.pod(ref); p != nil {
		e.UID = c.podUID(p)
	} else if w := c.byRef[ref]; w != nil {
		e.UID = w.object().GetUID()
	}
	if slices.ContainsFunc(c.state.Events, func(old event) bool { return old.UID == e.UID && old.Reason == reason && old.Message == message }) {
		return
	}
	c.state.Events = append(c.state.Events[max(0, len(c.state.Events)+1-maxEvents):], e)
}

func (c *Cluster) podEvents(p *pod) []event {
	var events []event
	ref, container := p.ref(), p.rev.Template.Spec.Containers[0].Name
	add := func(at instant, warning bool, reason, message string) {
		events = append(events, event{at, ref, c.podUID(p), reason, message, warning})
	}
	if unfit := p.unfit(); unfit != "" {
		add(p.Created, true, reasonFailedScheduling, unfit)
	}
	if p.Node != "" && p.rev.Template.Spec.NodeName == "" {
		add(p.Bound, false, "Scheduled", fmt.Sprintf("Successfully assigned %s/%s to %s", ref.Namespace, ref.Name, p.Node))
	}
	if p.started() {
		add(p.Starts, false, "Started", "Started container "+container)
	} else if p.failed() {
		add(p.Finished, true, p.Reason, strings.TrimPrefix(p.Message, "Pod was rejected: "))
	}
	if p.Crashed != 0 {
		add(p.Crashed, true, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", container, p.Name))
	}
	return events
}

func (c *Cluster) eventObjects(namespace string) []Object {
	events := slices.Clone(c.state.Events)
	for p := range c.podsIn(namespace) {
		events = append(events, c.podEvents(p)...)
	}
	var objects []Object
	for _, e := range events {
		if namespace != "" && e.Object.Namespace != namespace {
			continue
		}
		obj := &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{
				// As in Kubernetes, the names of an object's events sort by time.
				Name:      fmt.Sprintf("%s.%x%08x", e.Object.Name, e.At, uint32(hashStrings(0, string(e.UID), e.Reason, e.Message))),
				Namespace: e.Object.Namespace, CreationTimestamp: e.At.meta(),
			},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: KindNamed(e.Object.Kind).GroupVersion().String(), Kind: e.Object.Kind,
				Namespace: e.Object.Namespace, Name: e.Object.Name, UID: e.UID,
			},
			Type: corev1.EventTypeNormal, Reason: e.Reason, Message: e.Message, Source: corev1.EventSource{Component: eventSource(e.Reason)},
			Count: 1, FirstTimestamp: e.At.meta(), LastTimestamp: e.At.meta(),
		}
		if e.warning {
			obj.Type = corev1.EventTypeWarning
		}
		objects = append(objects, obj)
	}
	return objects
}

func eventSource(reason string) string {
	switch {
	case reason == "Scheduled" || reason == reasonFailedScheduling:
		return "default-scheduler"
	case reason == "ScalingReplicaSet":
		return "deployment-controller"
	case reason == "TaintManagerEviction":
		return "taint-eviction-controller"
	case strings.Contains(reason, "Scale"):
		return "cluster-autoscaler"
	}
	return "kubelet"
}
