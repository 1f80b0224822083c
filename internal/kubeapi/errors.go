package kubeapi

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

// WriteError answers with a Kubernetes Status: the one that err carries, if it is
// or wraps an apimachinery StatusError, and otherwise an internal error.
func WriteError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	writeJSON(w, int(status.Code), status)
}

func statusOf(err error) *metav1.Status {
	var known apierrors.APIStatus
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = statusType
	return &status
}

func success(code int32) *metav1.Status {
	return &metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Code: code}
}

func notSimulated(code int32, what string) error {
	reasons := map[int32]metav1.StatusReason{
		http.StatusBadRequest:           metav1.StatusReasonBadRequest,
		http.StatusNotFound:             metav1.StatusReasonNotFound,
		http.StatusMethodNotAllowed:     metav1.StatusReasonMethodNotAllowed,
		http.StatusUnsupportedMediaType: metav1.StatusReasonUnsupportedMediaType,
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reasons[code], Message: what + " is not simulated",
	}}
}

func badRequest(err error) error { return apierrors.NewBadRequest(err.Error()) }
