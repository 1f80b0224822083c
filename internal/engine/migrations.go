package engine

import (
	"regexp"
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// Migration takes a stored world from one format to the next.
type Migration struct {
	// Steps run in order, and each sees what the one before it wrote.
	Steps []func(Records) ([]Record, error)
	// Event, if set, rewrites each event of the timeline, after the steps.
	Event func(*World, api.Event) api.Event
}

// Migrations is the history of the format: the first entry takes format 1 to 2, and so on.
// An entry that has been released never changes what it does.
func Migrations() []Migration {
	return []Migration{
		{
			Steps: []func(Records) ([]Record, error){dropSerials, splitKubernetes, addProviderIDs},
			Event: typeEvent,
		},
	}
}

// dropSerials replaces the counters that format 1 kept for each name that was ever used. They do not
// say which IDs they stood for, so the highest becomes the floor of all later serials.
func dropSerials(records Records) (changed []Record, err error) {
	defer catchLoadError(&err)
	ids, err := records.IDs(kindSerial)
	if err != nil {
		return nil, err
	}
	w := open(records)
	retired := w.retiredIDs()
	for _, id := range ids {
		retired.Floor = max(retired.Floor, *must[int](w, kindSerial, id))
		w.remove(kindSerial, id)
	}
	return w.changedRecords()
}

// addProviderIDs ties each Node to its VM.
func addProviderIDs(records Records) (changed []Record, err error) {
	defer catchLoadError(&err)
	w := open(records)
	for _, p := range all[pool](w, kindPool) {
		for _, v := range p.VMs {
			v.Node.ProviderID = api.ProviderID(v.ID)
		}
	}
	return w.changedRecords()
}

var (
	nodeInMessage = regexp.MustCompile(`\bnp-[0-9a-f]{8}-\d+`)
	poolInMessage = regexp.MustCompile(`\bpool ([^\s:;,]+)`)
)

// typeEvent gives an event of format 1 its kind, and those fields that its text shows.
func typeEvent(w *World, e api.Event) api.Event {
	e.Kind = api.EventKind(e.Reason)
	e.SubjectKind = e.Kind.UsualSubject()
	c := find[cluster](w, kindCluster, e.ClusterID)
	if e.Kind == api.EventOperationFailed && c != nil && c.Name == e.Subject {
		e.SubjectKind = api.SubjectCluster
	}
	switch e.SubjectKind {
	case api.SubjectNodePool:
		e.Fields.NodePool = e.Subject
	case api.SubjectWorkload:
		e.Fields.Workload = e.Subject
	case api.SubjectPod:
		e.Fields.Node = nodeInMessage.FindString(e.Message)
	case api.SubjectAutoscaler, api.SubjectSimulator:
		if match := poolInMessage.FindStringSubmatch(e.Message); match != nil {
			e.Fields.NodePool = match[1]
		}
	}
	if c != nil {
		if i := slices.IndexFunc(c.Pools, func(p poolRef) bool { return p.Name == e.Fields.NodePool }); i >= 0 {
			e.Fields.NodePoolID = c.Pools[i].ID
		}
	}
	return w.completeEvent(e)
}
