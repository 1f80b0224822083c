package state

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-crusoe/internal/kube/object"
)

// MaxEvents is how many events are stored. Those that follow from a pod's state
// are worked out when read instead, so a busy cluster never crowds them out.
const MaxEvents = 300

const eventsRecord = "events"

// Event is a Kubernetes event.
type Event struct {
	At      object.Instant `json:"at"`
	Object  object.Ref     `json:"object"`
	UID     types.UID      `json:"uid,omitempty"`
	Reason  string         `json:"reason"`
	Message string         `json:"message"`
}

// eventKey is what makes an event a repeat of another.
type eventKey struct {
	uid             types.UID
	reason, message string
}

func (e Event) key() eventKey { return eventKey{e.UID, e.Reason, e.Message} }

type eventLog struct {
	list []Event
	has  map[eventKey]bool
}

func (s *Store) eventLog() *eventLog {
	if s.events == nil {
		var list []Event
		if s.header.Records[eventsRecord] != 0 {
			s.read(eventsRecord, &list)
		}
		s.events = newEventLog(list)
	}
	return s.events
}

func newEventLog(list []Event) *eventLog {
	log := &eventLog{list, make(map[eventKey]bool, len(list))}
	for _, e := range list {
		log.has[e.key()] = true
	}
	return log
}

// Events returns the stored events, oldest first.
func (s *Store) Events() []Event { return s.eventLog().list }

// RecordEvent records an event about a pod or workload, unless it has that event already.
func (s *Store) RecordEvent(ref object.Ref, reason, message string) {
	e := Event{At: s.Now, Object: ref, Reason: reason, Message: message}
	if p := s.Pod(ref); p != nil {
		e.UID = s.PodUID(p)
	} else if w := s.Workload(ref); w != nil {
		e.UID = w.Object.GetUID()
	}
	log := s.eventLog()
	if log.has[e.key()] {
		return
	}
	if len(log.list) == MaxEvents {
		delete(log.has, log.list[0].key())
		log.list = log.list[1:]
	}
	log.list, log.has[e.key()], s.unsaved.events = append(log.list, e), true, true
}

// DeleteEvents deletes those of a namespace.
func (s *Store) DeleteEvents(namespace string) {
	kept := slices.DeleteFunc(s.Events(), func(e Event) bool { return e.Object.Namespace == namespace })
	s.events, s.unsaved.events = newEventLog(kept), true
}
