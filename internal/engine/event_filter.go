package engine

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// FilterEvents returns the events of a timeline that have the filter's pool, age and kinds.
// A pool or kind that neither the world nor the timeline knows is an error.
func (w *World) FilterEvents(timeline []api.Event, filter api.EventFilter) ([]api.Event, error) {
	since, err := w.parseSince(filter.Since)
	if err != nil {
		return nil, err
	}
	if err := w.checkPoolIsKnown(filter.NodePool, timeline); err != nil {
		return nil, err
	}
	kinds, err := parseEventKinds(filter.Kinds, timeline)
	if err != nil {
		return nil, err
	}
	var picked []api.Event
	for _, e := range timeline {
		ofKind := len(kinds) == 0 || kinds[string(e.Kind)] || kinds[string(e.SubjectKind)]
		if ofKind && !e.At.Before(since) && (filter.NodePool == "" || isAboutPool(e, filter.NodePool)) {
			picked = append(picked, e)
		}
	}
	return picked, nil
}

func (w *World) parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.TrimSpace(text))); err == nil {
		return at, nil
	}
	d, err := api.ParseDuration(text)
	if err != nil {
		return time.Time{}, api.Invalid("since takes a time such as %s, or a duration: %s", api.Timestamp(Epoch), err)
	}
	return w.Now().Add(-d), nil
}

func isAboutPool(e api.Event, nameOrID string) bool {
	return e.Fields.NodePool == nameOrID || strings.EqualFold(e.Fields.NodePoolID, nameOrID)
}

func (w *World) checkPoolIsKnown(nameOrID string, timeline []api.Event) error {
	if nameOrID == "" || slices.ContainsFunc(timeline, func(e api.Event) bool { return isAboutPool(e, nameOrID) }) {
		return nil
	}
	_, err := api.Pick("node pool", nameOrID, w.poolRefs(""))
	if api.IsNotFound(err) {
		return err
	}
	return nil // a name that several pools have is no mistake here
}

// parseEventKinds lets JoinTimeout be typed as join_timeout or join-timeout too.
func parseEventKinds(texts []string, timeline []api.Event) (map[string]bool, error) {
	known := api.EventKindNames()
	for _, e := range timeline {
		if !slices.Contains(known, string(e.Kind)) {
			known = append(known, string(e.Kind))
		}
	}
	squeeze := strings.NewReplacer("_", "", "-", "", " ", "").Replace
	kinds := map[string]bool{}
	for _, text := range texts {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(squeeze(name), squeeze(text)) })
		if i < 0 {
			return nil, api.Invalid("%s", api.Unknown("kind of event", text, known))
		}
		kinds[known[i]] = true
	}
	return kinds, nil
}
