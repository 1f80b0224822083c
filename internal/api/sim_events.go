package api

import (
	"net/url"
	"time"
)

// Event is one entry of the timeline.
type Event struct {
	At          time.Time   `json:"at"`
	ClusterID   string      `json:"cluster_id,omitempty"`
	Kind        EventKind   `json:"kind"`
	SubjectKind SubjectKind `json:"subject_kind"`
	// Subject is the name of what it happened to.
	Subject string `json:"subject"`
	// Reason repeats Kind, under the name that Kubernetes' events use.
	Reason string `json:"reason"`
	// Message is for people. Programs read Fields.
	Message string      `json:"message"`
	Fields  EventFields `json:"fields"`
}

// EventFields are the facts of an event. Those that do not apply are empty.
type EventFields struct {
	NodePool   string `json:"node_pool,omitempty"`
	NodePoolID string `json:"node_pool_id,omitempty"`
	Node       string `json:"node,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	Workload   string `json:"workload,omitempty"`
	// Count is how many VMs or pods the event is about, where that can be several.
	Count int `json:"count,omitempty"`
}

// EventFilter picks events from the timeline. An empty field picks all.
type EventFilter struct {
	// Cluster and NodePool are names or IDs. A pool may have been deleted since.
	Cluster, NodePool string
	// Since is a duration before the simulated present, or a time in RFC 3339.
	Since string
	// Kinds holds kinds of event or of subject, in any letter case. An event must have one of them.
	Kinds []string
}

// Query encodes the filter as URL query parameters.
func (f EventFilter) Query() url.Values {
	query := url.Values{"cluster": {f.Cluster}, "pool": {f.NodePool}, "since": {f.Since}}
	for _, kind := range f.Kinds {
		query.Add("kind", kind)
	}
	return query
}

// EventFilterOf is the inverse of Query.
func EventFilterOf(query url.Values) EventFilter {
	return EventFilter{
		Cluster:  query.Get("cluster"),
		NodePool: query.Get("pool"),
		Since:    query.Get("since"),
		Kinds:    query["kind"],
	}
}
