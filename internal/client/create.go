package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// Created is what is known of a new object. It comes with errors too: whenever ID is set, the object may exist.
type Created[T api.Object] struct {
	ID string
	// Object is nil if it could not be read.
	Object  *T
	Details api.OperationDetails
}

// ExistsError refuses to create an object whose name is taken. The other object is never adopted.
type ExistsError struct {
	Noun string
	api.Ref
}

func (e *ExistsError) Error() string {
	return fmt.Sprintf("a %s named %q already exists, with the ID %s", e.Noun, e.Name, e.ID)
}

// ErrInDoubt is wrapped by the error of a create that may or may not have happened.
var ErrInDoubt = errors.New("the request may have been applied, but its object was not found")

// creation is one create. The API has no idempotency key, so the name takes its place:
// it is seen to be free first, and what has it after a lost answer is then known to be ours.
type creation[T api.Object] struct {
	Collection[T]
	name string
	body any
	// filter and inScope narrow a list to where the name is unique.
	filter  url.Values
	inScope func(T) bool
}

// Create makes an object whose name is unique in the project, and waits for it.
func (k Collection[T]) Create(ctx context.Context, name string, body any) (Created[T], error) {
	return creation[T]{Collection: k, name: name, body: body, inScope: func(T) bool { return true }}.run(ctx)
}

func (n creation[T]) run(ctx context.Context) (created Created[T], err error) {
	ctx = withPatience(ctx)
	if err := n.checkFree(ctx); err != nil {
		return created, err
	}
	op, id, err := n.post(ctx)
	if err != nil {
		return created, err
	}
	created.Details, err = n.awaitOperation(ctx, op)

	object, findErr := n.find(afterwards(ctx), id)
	if object == nil {
		if findErr == nil && errors.Is(err, errFailed) {
			return created, err
		}
		// An object that cannot be seen may still be on its way.
		err = errors.Join(err, cmp.Or(findErr, fmt.Errorf("no %s named %q can be seen yet", n.Noun, n.name)))
		if created.ID = id; id == "" {
			err = fmt.Errorf("%w: %w", ErrInDoubt, err)
		}
		return created, err
	}
	created.ID, created.Object = (*object).Identity().ID, object
	if errors.Is(err, errExpired) {
		var settled T
		if settled, err = n.awaitIdle(ctx, created.ID); err == nil {
			created.Object = &settled
		}
	}
	return created, err
}

func (n creation[T]) checkFree(ctx context.Context) error {
	other, err := n.find(ctx, "")
	if other != nil {
		return &ExistsError{Noun: n.Noun, Ref: (*other).Identity()}
	}
	return err
}

// post sends the request until it is accepted, or found to have been. id is the object's, as far as is known.
func (n creation[T]) post(ctx context.Context) (op *api.Operation, id string, err error) {
	// An interrupt gives the request a moment to be answered, since the answer names the object.
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastLook, cancel) })()

	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	for failures := 0; ; failures++ {
		accepted, err := send[api.Accepted](lingering, n.Collection, request{method: http.MethodPost, body: n.body})
		switch {
		case err == nil && accepted.Operation == nil:
			return nil, "", nil
		case err == nil:
			return accepted.Operation, accepted.Operation.Metadata.ID, nil
		case refused(err) && failures == 0:
			return nil, "", err
		}
		// The pause comes first, so that a request that is still on its way has landed by the time we look.
		pauseErr := pause(ctx, backoff(failures+2))
		object, findErr := n.find(afterwards(ctx), "")
		switch {
		case object != nil:
			return nil, (*object).Identity().ID, nil
		case findErr == nil && refused(err):
			return nil, "", err
		case findErr != nil || pauseErr != nil || ctx.Err() != nil:
			return nil, "", fmt.Errorf("%w: %w", ErrInDoubt, errors.Join(err, pauseErr, findErr))
		}
	}
}

// find returns the object that has the name, or nil. It tries the ID first, which is only assumed to be the object's.
func (n creation[T]) find(ctx context.Context, id string) (*T, error) {
	ours := func(o T) bool { return o.Identity().Name == n.name && n.inScope(o) }
	if id != "" {
		object, err := n.Get(ctx, id)
		if err == nil && ours(object) {
			return &object, nil
		}
		if err != nil && !refused(err) {
			return nil, err
		}
	}
	objects, err := n.List(ctx, n.filter)
	if i := slices.IndexFunc(objects, ours); i >= 0 {
		return &objects[i], nil
	}
	return nil, err
}
