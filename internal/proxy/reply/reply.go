// Package reply builds the proxy's own responses: Status errors and warnings.
package reply

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Refusal returns an error that reaches the client with that code, reason and message.
func Refusal(code int32, reason metav1.StatusReason, format string, args ...any) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: fmt.Sprintf(format, args...),
	}}
}

// Unavailable returns a 503 that asks the client to try again.
func Unavailable(message string) *apierrors.StatusError {
	err := apierrors.NewServiceUnavailable(message)
	err.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	return err
}

// Internal strips the Status from the error of the proxy's own call. Otherwise its 401 or 403 would seem to be about the caller.
func Internal(doing string, cause error) error {
	return errors.New(doing + ": " + cause.Error())
}

// IsRefusal reports whether an error is a Status meant for the client.
func IsRefusal(err error) bool {
	_, is := errors.AsType[*apierrors.StatusError](err)
	return is
}

// StatusOf returns the Status that a client gets for an error. Errors other than a Status may name addresses or hidden objects, so
// their text is only logged.
func StatusOf(err error) *metav1.Status {
	refusal := Unavailable("the proxy got no usable answer from the API server")
	errors.As(err, &refusal)
	status := refusal.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	return &status
}

// Warn adds a warning, which kubectl prints. The text is one line.
func Warn(header http.Header, format string, args ...any) {
	if warning, err := utilnet.NewWarningHeader(299, "-", fmt.Sprintf(format, args...)); err == nil {
		header.Add("Warning", warning)
	}
}

// Error answers a request with an error. Every client reads a Status in JSON, whatever it asked for.
func Error(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	w.WriteHeader(int(status.Code))
	// If this fails, the client has gone.
	_ = json.NewEncoder(w).Encode(status)
}
