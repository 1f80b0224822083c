package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"terraform-provider-crusoe/internal/api"
)

// Collection is one kind of object in one project.
type Collection[T api.Object] struct {
	// Noun is what people call one such object.
	Noun string

	client *Client
	// project is a name or an ID, or empty for the default one.
	project, path string
}

func (k Collection[T]) base(ctx context.Context) (string, error) {
	return k.client.projectPath(ctx, k.project, k.path)
}

// send makes a request to a path below the collection.
func send[Answer any, T api.Object](ctx context.Context, k Collection[T], r request) (answer Answer, err error) {
	base, err := k.base(ctx)
	if err != nil {
		return answer, err
	}
	r.path = base + r.path
	return do[Answer](ctx, k.client, r)
}

func objectPath(id string) string { return "/" + url.PathEscape(id) }

// Get reads one object.
func (k Collection[T]) Get(ctx context.Context, id string) (T, error) {
	object, err := send[T](ctx, k, request{method: http.MethodGet, path: objectPath(id)})
	if api.StatusOf(err) == http.StatusNotFound && !api.IsNotFound(err) {
		// Such a 404 is believed only if the collection can be read, and lacks the object.
		if all, listErr := k.List(ctx, nil); listErr == nil && !slices.ContainsFunc(all, func(o T) bool { return o.Identity().ID == id }) {
			err = api.NotFound("%s %s does not exist", k.Noun, id)
		}
	}
	if err == nil && object.Identity().ID == "" {
		err = fmt.Errorf("the answer for %s %q describes no %[1]s", k.Noun, id)
	}
	return object, err
}

// List reads the objects that a filter admits. Empty values filter nothing.
func (k Collection[T]) List(ctx context.Context, filter url.Values) ([]T, error) {
	base, err := k.base(ctx)
	if err != nil {
		return nil, err
	}
	return listAll[T](ctx, k.client, base, filter)
}

// Named finds the one object that has target as its name or ID.
func (k Collection[T]) Named(ctx context.Context, target string) (object T, err error) {
	if uuid.Validate(target) == nil {
		return k.Get(ctx, target)
	}
	candidates, err := k.List(ctx, nil)
	if err != nil {
		return object, err
	}
	return api.Pick(k.Noun, target, candidates)
}

// Await reads an object until it is as wanted. With an error it returns the last that it read.
func (k Collection[T]) Await(ctx context.Context, id string, wanted func(T) bool) (last T, err error) {
	ctx = withPatience(ctx)
	err = k.client.until(ctx, func() (bool, error) {
		object, err := k.Get(ctx, id)
		if err != nil {
			return false, err
		}
		last = object
		return wanted(object), nil
	})
	if errors.Is(err, ErrTimeout) && last.Phase() != "" {
		err = fmt.Errorf("%w, with the %s in %s", err, k.Noun, last.Phase())
	}
	return last, err
}

func (k Collection[T]) awaitIdle(ctx context.Context, id string) (T, error) {
	return k.Await(ctx, id, func(o T) bool { return !o.Phase().Busy() })
}

var (
	// errExpired means that an operation can no longer be read, so that only its object can tell what it did.
	errExpired = errors.New("the operation has expired")
	errFailed  = errors.New("the operation failed")
)

// awaitOperation waits for an operation to end. A write that was answered with none counts as expired.
func (k Collection[T]) awaitOperation(ctx context.Context, op *api.Operation) (details api.OperationDetails, err error) {
	if op == nil {
		return details, errExpired
	}
	ended := func() bool { return op.State == api.OperationSucceeded || op.State == api.OperationFailed }
	if !ended() {
		path, fresh := "/operations"+objectPath(op.ID), true
		err = k.client.until(ctx, func() (bool, error) {
			if fresh { // the answer to the write has just said that it is running
				fresh = false
				return false, nil
			}
			latest, err := send[api.Operation](ctx, k, request{method: http.MethodGet, path: path})
			op = &latest
			return ended(), err
		})
	}
	switch status := api.StatusOf(err); {
	case status == http.StatusForbidden || status == http.StatusNotFound:
		return details, errExpired
	case err != nil:
		return details, fmt.Errorf("waiting for the operation: %w", err)
	case op.State == api.OperationFailed:
		var failure api.Error
		_ = json.Unmarshal(op.Result, &failure) // it has failed, whatever the result looks like
		return details, fmt.Errorf("%w: %s", errFailed, cmp.Or(failure.Message, failure.Code, "it gave no reason"))
	}
	var result struct {
		Details api.OperationDetails `json:"details"`
	}
	_ = json.Unmarshal(op.Result, &result) // only a pool's result has details
	return result.Details, nil
}

// Changed is an object after a write.
type Changed[T api.Object] struct {
	Object  T
	Details api.OperationDetails
}

// Update waits until the object is idle, patches it, and waits again. applied tells
// whether the object shows the patch; if it is nil, a patch that is in doubt is sent again.
func (k Collection[T]) Update(ctx context.Context, id string, patch any, applied func(T) bool) (Changed[T], error) {
	return k.change(ctx, id, request{method: http.MethodPatch, path: objectPath(id), body: patch}, applied)
}

func (k Collection[T]) change(ctx context.Context, id string, r request, applied func(T) bool) (changed Changed[T], err error) {
	ctx = withPatience(ctx)
	for failures := 0; ; failures++ {
		if changed.Object, err = k.awaitIdle(ctx, id); err != nil {
			return changed, err
		}
		if failures > 0 && applied != nil && applied(changed.Object) {
			return changed, nil
		}
		accepted, err := send[api.Accepted](ctx, k, r)
		if err != nil {
			if err := k.mayRetry(ctx, id, failures, err); err != nil {
				return changed, err
			}
			continue
		}
		changed.Details, err = k.awaitOperation(ctx, accepted.Operation)
		if err == nil {
			changed.Object, err = k.Get(afterwards(ctx), id)
		} else if errors.Is(err, errExpired) {
			if changed.Object, err = k.awaitIdle(ctx, id); err == nil && applied != nil && !applied(changed.Object) {
				err = fmt.Errorf("%w, and the %s does not show the change", errExpired, k.Noun)
			}
		}
		return changed, err
	}
}

// mayRetry pauses and returns nil if a failed write is worth another look: its outcome
// is in doubt, or it was refused because someone else's operation had just begun.
func (k Collection[T]) mayRetry(ctx context.Context, id string, failures int, cause error) error {
	if refused(cause) {
		if object, err := k.Get(ctx, id); err != nil || !object.Phase().Busy() {
			return cause
		}
	}
	if err := pause(ctx, backoff(failures)); err != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return nil
}

// Delete returns nil only once the object is absent.
func (k Collection[T]) Delete(ctx context.Context, id string) error {
	if err := k.delete(withPatience(ctx), id); !api.IsNotFound(err) {
		return err
	}
	return nil
}

func (k Collection[T]) delete(ctx context.Context, id string) error {
	for failures := 0; ; failures++ {
		object, err := k.awaitIdle(ctx, id)
		if err != nil {
			return err
		}
		// A delete in doubt may be under way, or the state may be that of an older one that failed. Give it time, then send another.
		if failures > 0 && object.Phase() == api.StateDeleting {
			if err := k.client.wait(ctx, failures, time.Minute); err != nil {
				return err
			}
		}
		accepted, err := send[api.Accepted](ctx, k, request{method: http.MethodDelete, path: objectPath(id)})
		if err != nil {
			if err := k.mayRetry(ctx, id, failures, err); err != nil {
				return err
			}
			continue
		}
		if _, err := k.awaitOperation(ctx, accepted.Operation); err != nil && !errors.Is(err, errExpired) {
			return err
		}
		_, err = k.Await(ctx, id, func(T) bool { return false })
		return err
	}
}
