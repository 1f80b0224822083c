package dump

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// condition is one of a node, a pod or a budget.
type condition struct {
	Type      string    `json:"type"`
	Status    string    `json:"status"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Since     time.Time `json:"lastTransitionTime"`
	Heartbeat time.Time `json:"lastHeartbeatTime"`
}

func (c condition) holds() bool { return c.Status == string(corev1.ConditionTrue) }

type conditions []condition

// get returns the zero condition if there is none of that type.
func (list conditions) get(conditionType string) condition {
	for _, c := range list {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func (list conditions) latest() (t time.Time) {
	for _, c := range list {
		t = latest(t, c.Since, c.Heartbeat)
	}
	return t
}
