package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"terraform-provider-crusoe/internal/kube"
)

// pollInterval is how often a watch asks whether the world has changed. Other processes change it,
// so nothing can tell the watch.
const pollInterval = 200 * time.Millisecond

type watchEvent struct {
	Type   watch.EventType `json:"type"`
	Object any             `json:"object"`
}

// sighting is an object as a watch last saw it.
type sighting struct {
	uid, version string
	body         json.RawMessage
}

// watcher turns the differences between looks into events. A change that is undone between two looks is not seen.
type watcher struct {
	*request
	filter filter
	// seen is nil before the first look.
	seen map[kube.Ref]sighting
	// version is the cluster's at the last look.
	version uint64
	changed func(context.Context) bool
	pending bytes.Buffer
}

func (q *request) watching() bool {
	watching, _ := strconv.ParseBool(q.query.Get("watch"))
	return watching
}

func (q *request) watch() error {
	f, err := q.filter()
	if err != nil {
		return err
	}
	ctx := q.Context()
	if seconds, err := strconv.ParseInt(q.query.Get("timeoutSeconds"), 10, 32); err == nil && seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	w := &watcher{request: q, filter: f, changed: q.backend.Changed()}
	w.changed(ctx) // so that its next call compares with what the first look sees, or something earlier
	if err := q.backend.View(ctx, w.look); err != nil {
		return err
	}
	q.w.Header().Set("Content-Type", "application/json")
	q.w.WriteHeader(http.StatusOK)
	w.stream(ctx)
	return nil
}

func (w *watcher) stream(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for w.flush() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !w.changed(ctx) {
			continue
		}
		if err := w.backend.View(ctx, w.look); err != nil && ctx.Err() == nil {
			w.emit(watch.Error, statusOf(err))
			_ = w.flush()
			return
		}
	}
}

func (w *watcher) flush() error {
	if _, err := w.pending.WriteTo(w.w); err != nil {
		return err
	}
	return http.NewResponseController(w.w).Flush()
}

func (w *watcher) emit(kind watch.EventType, object any) {
	_ = json.NewEncoder(&w.pending).Encode(watchEvent{kind, object})
}

func (w *watcher) look(c *kube.Cluster) error {
	// The world changes with its clock and its other clusters too.
	last := w.version
	if w.version = c.Version(); w.version == last && last != 0 {
		return nil
	}
	objects := w.find(c, w.filter)
	version, since := stamp(objects...), w.query.Get("resourceVersion")
	first, streamingList := w.seen == nil, w.query.Get("sendInitialEvents") == "true"
	// There is no history to replay, so a client that is behind gets everything again.
	upToDate := first && since == version && !streamingList

	seen := make(map[kube.Ref]sighting, len(objects))
	for _, obj := range objects {
		ref := kube.RefOf(obj)
		last, known := w.seen[ref]
		delete(w.seen, ref)
		if seen[ref] = last; last.version == obj.GetResourceVersion() {
			continue
		}
		body, err := json.Marshal(w.present(c, obj))
		if err != nil {
			return err
		}
		seen[ref] = sighting{string(obj.GetUID()), obj.GetResourceVersion(), body}
		switch {
		case upToDate:
		case known && last.uid == seen[ref].uid:
			w.emit(watch.Modified, seen[ref].body)
		case known:
			w.emit(watch.Deleted, last.body)
			fallthrough
		default:
			w.emit(watch.Added, seen[ref].body)
		}
	}
	byName := func(a, b kube.Ref) int { return strings.Compare(a.String(), b.String()) }
	for _, ref := range slices.SortedFunc(maps.Keys(w.seen), byName) {
		w.emit(watch.Deleted, w.seen[ref].body)
	}
	w.seen = seen

	switch {
	case first && streamingList:
		bookmark := w.outline(kube.Ref{}, version)
		bookmark.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		w.emit(watch.Bookmark, bookmark)
	case first && !upToDate && since != "" && since != "0" &&
		len(objects) == 0 && w.filter.ref.Name != "" && !w.wantsTable():
		// The one object went between the client's list and its watch. kubectl delete would wait for ever.
		w.emit(watch.Deleted, w.outline(w.filter.ref, version))
	}
	return nil
}

// outline is an object of the watched kind that has only a name and a version.
func (w *watcher) outline(ref kube.Ref, version string) *metav1.PartialObjectMetadata {
	obj := &metav1.PartialObjectMetadata{
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, ResourceVersion: version},
	}
	obj.SetGroupVersionKind(w.kind.GroupVersionKind)
	return obj
}
