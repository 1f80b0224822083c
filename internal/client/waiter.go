package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"terraform-provider-crusoe/internal/api"
)

const (
	// DefaultTimeout is for a create, update or delete.
	DefaultTimeout = 60 * time.Minute
	// readTimeout is for a call that was given no timeout.
	readTimeout = 30 * time.Second
	// lastLook is the time to find out what became of a write, after an interrupt or a timeout.
	lastLook = 5 * time.Second

	firstPause   = 250 * time.Millisecond
	longestPause = 5 * time.Second
)

// ErrTimeout is wrapped by the error of a wait that ran out of time.
var ErrTimeout = errors.New("timed out")

// patience is one caller's timeout. It counts real time against a real API, and against a simulator
// only the time that this caller skipped, so one resource's wait never uses up another's.
type patience struct {
	timeout, spent time.Duration
	// simulated says whether the latest answer came from a simulator, and seen what its clock said.
	simulated bool
	seen      time.Time
}

type patienceKey struct{}

// WithTimeout bounds all waiting and retrying under the context. The context is for one goroutine.
func WithTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, &patience{timeout: timeout})
}

func withPatience(ctx context.Context) context.Context {
	if ctx.Value(patienceKey{}) == nil {
		return WithTimeout(ctx, readTimeout)
	}
	return ctx
}

// afterwards is a context for looking at what a write did, even when ctx is over.
func afterwards(ctx context.Context) context.Context {
	if ctx.Err() == nil && patienceOf(ctx).left() > lastLook {
		return ctx
	}
	return WithTimeout(context.WithoutCancel(ctx), lastLook)
}

func patienceOf(ctx context.Context) *patience { return ctx.Value(patienceKey{}).(*patience) }

func (p *patience) left() time.Duration { return p.timeout - p.spent }

func (p *patience) check() error {
	if p.left() <= 0 {
		return fmt.Errorf("%w after %s", ErrTimeout, api.FormatDuration(p.timeout))
	}
	return nil
}

func backoff(failures int) time.Duration { return min(firstPause<<min(failures, 8), longestPause) }

// pause holds back before a retry. Against a simulator it is only charged: no clock moves for it.
func pause(ctx context.Context, d time.Duration) error {
	p := patienceOf(ctx)
	if err := p.check(); err != nil {
		return err
	}
	short := d > p.left()
	d = min(d, p.left())
	p.spent += d
	if !p.simulated {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	if short && ctx.Err() == nil {
		return p.check()
	}
	return ctx.Err()
}

// wait lets time pass for something to change, at most limit. On a real clock that is one more
// pause of a series; a simulator's clock skips to its next event.
func (c *Client) wait(ctx context.Context, round int, limit time.Duration) error {
	p := patienceOf(ctx)
	if err := p.check(); err != nil {
		return err
	}
	if c.Progress != nil {
		defer func() { c.Progress(p.spent) }()
	}
	limit = min(limit, p.left())
	if !p.simulated {
		return pause(ctx, min(backoff(round), limit))
	}
	req := api.WaitRequest{Since: p.seen, Seconds: int64((limit + time.Second - 1) / time.Second)}
	waited, err := do[api.WaitResult](ctx, c, request{method: http.MethodPost, path: controlsPath + "wait", body: req, repeatable: true})
	p.spent += time.Duration(waited.Seconds) * time.Second
	return err
}

// until is the one waiter: it calls done, which reads something, until that says so or time is up.
func (c *Client) until(ctx context.Context, done func() (bool, error)) error {
	for round := 0; ; round++ {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := c.wait(ctx, round, api.MaxDuration); err != nil {
			return err
		}
	}
}
