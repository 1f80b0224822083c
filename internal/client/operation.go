package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"terraform-provider-crusoe/internal/api"
)

var (
	// errExpired means that an operation can no longer be read, so that only its object can tell what it did.
	errExpired = errors.New("the operation has expired")
	errFailed  = errors.New("the operation failed")
)

// awaitOperation waits for an operation to end. If the write returned no operation, that counts as expired.
func (k Collection[T]) awaitOperation(ctx context.Context, op *api.Operation) (api.OperationDetails, error) {
	if op == nil {
		return api.OperationDetails{}, errExpired
	}
	path, firstRound := "/operations"+objectPath(op.ID), true
	err := k.client.poll(ctx, func() (bool, error) {
		if firstRound { // the response to the write is still current
			firstRound = false
			return op.Done(), nil
		}
		latest, err := send[api.Operation](ctx, k, request{method: http.MethodGet, path: path})
		op = &latest
		return op.Done(), err
	})
	switch status := api.StatusOf(err); {
	case status == http.StatusForbidden || status == http.StatusNotFound:
		return api.OperationDetails{}, errExpired
	case err != nil:
		return api.OperationDetails{}, fmt.Errorf("waiting for the operation: %w", err)
	case op.State == api.OperationFailed:
		var failure api.Error
		_ = json.Unmarshal(op.Result, &failure) // it has failed, whatever the result looks like
		reason := cmp.Or(failure.Message, failure.Code, "it gave no reason")
		return api.OperationDetails{}, fmt.Errorf("%w: %s", errFailed, reason)
	}
	var result struct {
		Details api.OperationDetails `json:"details"`
	}
	_ = json.Unmarshal(op.Result, &result) // only a pool's result has details
	return result.Details, nil
}
