package engine

import (
	"cmp"
	"fmt"
	"strings"

	"terraform-provider-crusoe/internal/api"
)

// MaxEvents is how many events of the timeline are kept.
const MaxEvents = 10_000

// Events returns what has happened during this call, oldest first.
func (w *World) Events() []api.Event {
	return append([]api.Event{}, w.events[max(0, len(w.events)-MaxEvents):]...)
}

// logEvent adds an event to the timeline. It fills in the time, and what follows from the other fields.
func (w *World) logEvent(e api.Event) {
	if len(w.events) == 2*MaxEvents {
		w.events = w.Events()
	}
	e.At = w.Now()
	w.events = append(w.events, w.completeEvent(e))
}

func (w *World) completeEvent(e api.Event) api.Event {
	e.Reason = string(e.Kind)
	e.SubjectKind = cmp.Or(e.SubjectKind, e.Kind.UsualSubject())
	e.Subject, e.Message = api.PrintableLine(e.Subject), api.PrintableLine(e.Message)
	if e.SubjectKind == api.SubjectNode {
		e.Fields.Node = e.Subject
	}
	if e.Fields.Node != "" && e.Fields.NodePoolID == "" {
		for _, ref := range w.poolRefs(e.ClusterID) {
			if strings.HasPrefix(e.Fields.Node, ref.nodePrefix()) {
				e.Fields.NodePool, e.Fields.NodePoolID = ref.Name, ref.ID
			}
		}
	}
	return e
}

// logControl records a change of a limit, a fault or a setting.
func (w *World) logControl(kind api.EventKind, subject, message string) {
	w.logEvent(api.Event{Kind: kind, Subject: subject, Message: message})
}

func (w *World) logCluster(c *cluster, kind api.EventKind, message string) {
	w.logEvent(api.Event{
		ClusterID:   c.ID,
		Kind:        kind,
		SubjectKind: api.SubjectCluster,
		Subject:     c.Name,
		Message:     message,
	})
}

func (p *pool) eventFields() api.EventFields {
	return api.EventFields{NodePool: p.Name, NodePoolID: p.ID}
}

func (w *World) logPool(p *pool, kind api.EventKind, format string, args ...any) {
	w.logVMs(p, kind, 0, fmt.Sprintf(format, args...))
}

// logVMs records an event of a pool that concerns a number of its VMs.
func (w *World) logVMs(p *pool, kind api.EventKind, count int, message string) {
	fields := p.eventFields()
	fields.Count = count
	w.logEvent(api.Event{
		ClusterID:   p.ClusterID,
		Kind:        kind,
		SubjectKind: api.SubjectNodePool,
		Subject:     p.Name,
		Message:     message,
		Fields:      fields,
	})
}

func (w *World) logVM(p *pool, v *vm, kind api.EventKind, message string) {
	w.logEvent(api.Event{
		ClusterID:   p.ClusterID,
		Kind:        kind,
		SubjectKind: api.SubjectNode,
		Subject:     v.name(),
		Message:     message,
		Fields:      p.eventFields(),
	})
}
