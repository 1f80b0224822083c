package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"terraform-provider-crusoe/internal/api"
)

// Changed is an object after a write.
type Changed[T api.Object] struct {
	Object  T
	Details api.OperationDetails
	// Sent is true if the API may have applied the write. It is valid even when an error is returned.
	Sent bool
}

// change is a write to an object that exists.
type change[T api.Object] struct {
	// request builds the request from the object as it was just read.
	request func(current T) request
	// applied tells whether the object shows the write. If it is nil, a write whose response was lost is sent again.
	applied func(T) bool
}

// Update waits until the object is idle, patches it, and waits for the operation.
// applied tells whether an object shows the patch, and may be nil.
func (k Collection[T]) Update(ctx context.Context, id string, patch any, applied func(T) bool) (Changed[T], error) {
	return k.apply(ctx, id, change[T]{
		request: func(T) request { return request{method: http.MethodPatch, path: objectPath(id), body: patch} },
		applied: applied,
	})
}

func (k Collection[T]) apply(ctx context.Context, id string, c change[T]) (changed Changed[T], err error) {
	ctx = withDefaultDeadline(ctx)
	for failures := 0; ; failures++ {
		if changed.Object, err = k.awaitIdle(ctx, id); err != nil {
			return changed, err
		}
		if failures > 0 && c.applied != nil && c.applied(changed.Object) {
			return changed, nil
		}
		accepted, err := send[api.Accepted](ctx, k, c.request(changed.Object))
		changed.Sent = changed.Sent || !wasRefused(err)
		if err != nil {
			if err := k.backOffOrFail(ctx, id, failures, err); err != nil {
				return changed, err
			}
			continue
		}
		changed.Details, err = k.awaitOperation(ctx, accepted.Operation)
		if err == nil {
			changed.Object, err = k.Get(WithGracePeriod(ctx), id)
		} else if errors.Is(err, errExpired) {
			changed.Object, err = k.awaitIdle(ctx, id)
			if err == nil && c.applied != nil && !c.applied(changed.Object) {
				err = fmt.Errorf("%w, and the %s does not show the change", errExpired, k.Noun)
			}
		}
		return changed, err
	}
}

// backOffOrFail sleeps and returns nil if a failed write is worth another try: its response was lost, or it was
// refused because someone else's operation had just begun. Otherwise it returns the cause.
func (k Collection[T]) backOffOrFail(ctx context.Context, id string, failures int, cause error) error {
	if wasRefused(cause) {
		if object, err := k.Get(ctx, id); err != nil || object.GetState().Idle() {
			return cause
		}
	}
	if err := sleep(ctx, backoff(failures)); err != nil {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return nil
}
