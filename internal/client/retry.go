package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"terraform-provider-crusoe/internal/api"
)

// An attempt over a network gets a third of the time that is left, within these bounds, so that one that hangs can be repeated.
const (
	shortestAttempt = 2 * time.Second
	longestAttempt  = 20 * time.Second
)

// retries is the state of one request across its attempts.
type retries struct {
	repeatable bool
	attempts   int
}

type retriesKey struct{}

func withRetries(ctx context.Context, repeatable bool) context.Context {
	return context.WithValue(ctx, retriesKey{}, &retries{repeatable: repeatable})
}

// newRetryingClient replaces the library's defaults, which would repeat a POST, drop the last
// error's body, log to stderr and sleep in real time. The timeout alone ends the retries.
func newRetryingClient(transport *attempt) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport,
			// A signature covers one path, and is not for another host's eyes.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     math.MaxInt32,
		CheckRetry:   checkRetry,
		Backoff:      func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return 0 }, // checkRetry has paused
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

// checkRetry pauses before it asks for another attempt. When time is up it asks for none, so the last answer stands.
func checkRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	r := ctx.Value(retriesKey{}).(*retries)
	transient, ctxErr := retryablehttp.DefaultRetryPolicy(ctx, resp, err)
	if !transient || !r.repeatable && (resp == nil || resp.StatusCode != http.StatusTooManyRequests) {
		return false, ctxErr
	}
	retry := pause(ctx, max(backoff(r.attempts-1), retryAfter(resp))) == nil
	return retry, ctx.Err()
}

func retryAfter(resp *http.Response) time.Duration {
	if resp == nil {
		return 0
	}
	value := resp.Header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(value, 10, 31) // absent or malformed is no advice
	return time.Duration(seconds) * time.Second
}

// attempt is the transport: it signs, bounds and logs one attempt at a request.
type attempt struct {
	client *Client
	next   http.RoundTripper
}

func (a *attempt) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, start := req.Context(), time.Now()
	p, r := patienceOf(ctx), ctx.Value(retriesKey{}).(*retries)
	r.attempts++
	remote := a.client.settings.Endpoint != ""
	if remote {
		bounded, cancel := context.WithTimeout(ctx, min(max(p.left()/3, shortestAttempt), longestAttempt))
		defer cancel()
		req = req.Clone(bounded)
		a.client.settings.key.Sign(req, start)
	}
	resp, err := a.exchange(req)

	fields := map[string]any{"method": req.Method, "path": req.URL.RequestURI(), "attempt": r.attempts, "duration_ms": time.Since(start).Milliseconds()}
	p.simulated = !remote
	if err != nil {
		fields["error"] = err.Error()
	} else {
		fields["status"] = resp.StatusCode
		if now, err := time.Parse(time.RFC3339, resp.Header.Get(api.SimulatorTimeHeader)); err == nil {
			p.simulated, p.seen = true, now
			a.client.simulated.Store(true)
		}
	}
	if !p.simulated {
		p.spent += time.Since(start)
	}
	tflog.Debug(ctx, "Crusoe API request", fields)
	return resp, err
}

// exchange reads the whole answer, so that one that breaks off is a failed attempt like any other.
func (a *attempt) exchange(req *http.Request) (*http.Response, error) {
	resp, err := a.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the answer: %w", err)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
