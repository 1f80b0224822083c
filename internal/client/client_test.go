package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflogtest"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

const (
	project  = "11111111-1111-4111-8111-111111111111"
	pool     = `{"id":"p1","name":"gpu","cluster_id":"c1","state":"STATE_RUNNING","count":2}`
	notFound = `404 {"code":"404","message":"not_found"}`
	running  = `200 {"operation":{"operation_id":"op","state":"IN_PROGRESS","metadata":{"id":"p1"}}}`
)

// script plays a remote API on synctest's clock. Each line is "METHOD last-path-segment => answer",
// and an answer is "STATUS body", "reset" or "hang". The last line repeats if it ends in "...".
type script struct {
	t        *testing.T
	lines    []string
	requests []*http.Request
	// beforeAnswer, if set, runs while a request is in flight.
	beforeAnswer func()
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests = append(s.requests, r)
	got := r.Method + " " + r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
	if len(s.lines) == 0 || !strings.HasPrefix(s.lines[0], got+" => ") {
		s.t.Fatalf("got %s, want %q", got, s.lines)
	}
	answer, repeats := strings.CutSuffix(strings.TrimPrefix(s.lines[0], got+" => "), "...")
	if !repeats {
		s.lines = s.lines[1:]
	}
	if s.beforeAnswer != nil {
		s.beforeAnswer()
	}
	switch answer {
	case "reset":
		return nil, io.ErrUnexpectedEOF
	case "hang":
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	w, status := httptest.NewRecorder(), 0
	if _, _ = fmt.Sscan(answer, &status); status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "7")
	}
	w.WriteHeader(status)
	_, _ = w.WriteString(answer[3:])
	return w.Result(), nil
}

func play(t *testing.T, lines []string, test func(context.Context, *client.Client, *script)) {
	home(t, config, nil)
	settings, err := client.Resolve(client.Arguments{Endpoint: remote, Project: project})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := &script{t: t, lines: lines}
		defer func(network http.RoundTripper) { http.DefaultTransport = network }(http.DefaultTransport)
		http.DefaultTransport = s
		test(client.WithTimeout(t.Context(), 10*time.Minute), client.New(settings, "1.2.3", nil), s)
		if len(s.lines) > 0 && !strings.HasSuffix(s.lines[0], "...") {
			t.Errorf("never sent: %q", s.lines)
		}
	})
}

func TestAReadIsRetriedSignedAfreshAndLogged(t *testing.T) {
	play(
		t,
		[]string{"GET p1 => 429", "GET p1 => 502 <html>", "GET p1 => reset", "GET p1 => hang", "GET p1 => 200 " + pool},
		func(ctx context.Context, c *client.Client, s *script) {
			var log bytes.Buffer
			if p, err := c.NodePools("").Get(tflogtest.RootLogger(ctx, &log), "p1"); err != nil || p.Count != 2 {
				t.Fatal(p, err)
			}
			stamp := func(i int) time.Time {
				at, _ := time.Parse(time.RFC3339, s.requests[i].Header.Get("X-Crusoe-Timestamp"))
				return at
			}
			first, second := s.requests[0].Header, s.requests[1].Header
			if stamp(1).Sub(stamp(0)) != 7*time.Second || first.Get("Authorization") == second.Get("Authorization") {
				t.Errorf("Retry-After was 7 seconds, and the attempts were %v and %v", first, second)
			}
			if agent := first.Get("User-Agent"); agent != "terraform-provider-crusoe/1.2.3" {
				t.Errorf("the user agent is %q", agent)
			}
			if text := log.String(); strings.Contains(text, secret) || strings.Contains(text, "Bearer") {
				t.Errorf("the log holds a secret: %s", text)
			}
			entries, _ := tflogtest.MultilineJSONDecode(&log)
			if len(entries) != 5 || entries[4]["status"] != 200.0 || entries[4]["attempt"] != 5.0 ||
				entries[4]["method"] != "GET" {
				t.Errorf("the log is %v", entries)
			}
		},
	)
}

func TestRetriesEndAtTheTimeoutWithTheAPIsMessage(t *testing.T) {
	play(
		t,
		[]string{`GET p1 => 503 {"code":"503","message":"down for repairs"}...`},
		func(ctx context.Context, c *client.Client, _ *script) {
			start := time.Now()
			if _, err := c.NodePools(
				"",
			).Get(
				ctx,
				"p1",
			); err == nil || err.Error() != "down for repairs" ||
				time.Since(start) != 10*time.Minute {
				t.Errorf("got %v after %s of the test's clock", err, time.Since(start))
			}
		},
	)
}

func TestCreate(t *testing.T) {
	const free, taken = `GET nodepools => 200 {"items":[]}`, `GET nodepools => 200 {"items":[` + pool + `]}`
	const found, succeeded = "GET p1 => 200 " + pool, `GET op => 200 {"state":"SUCCEEDED"}`
	for name, c := range map[string]struct {
		lines     []string
		id, error string
	}{
		"a taken name is not adopted":     {[]string{taken}, "", "already exists, with the ID p1"},
		"a refusal is final":              {[]string{free, `POST nodepools => 400 {"message":"bad type"}`}, "", "bad type"},
		"429 is sent again":               {[]string{free, "POST nodepools => 429", "POST nodepools => " + running, succeeded, found}, "p1", ""},
		"a lost answer is looked up":      {[]string{free, "POST nodepools => reset", taken, found, found}, "p1", ""},
		"a hung request is looked up":     {[]string{free, "POST nodepools => hang", taken, found, found}, "p1", ""},
		"503 is sent again after a look":  {[]string{free, "POST nodepools => 503", free, "POST nodepools => " + running, succeeded, found}, "p1", ""},
		"a late arrival is found":         {[]string{free, "POST nodepools => reset", free, "POST nodepools => 409", taken, found, found}, "p1", ""},
		"doubt is reported":               {[]string{free, "POST nodepools => reset", "GET nodepools => 401"}, "", "may have been applied"},
		"metadata may be something else":  {[]string{free, "POST nodepools => " + strings.Replace(running, "p1", "job", 1), succeeded, "GET job => " + notFound, taken}, "p1", ""},
		"metadata may be no object":       {[]string{free, "POST nodepools => " + strings.Replace(running, `{"id":"p1"}`, `"{}"`, 1), succeeded, taken}, "p1", ""},
		"an expired operation is settled": {[]string{free, "POST nodepools => " + running, "GET op => 403", strings.Replace(found, "RUNNING", "PROVISIONING", 1), found}, "p1", ""},
		"a failure keeps the ID":          {[]string{free, "POST nodepools => " + running, `GET op => 200 {"state":"FAILED","result":{"message":"no luck"}}`, found}, "p1", "no luck"},
		"an unreadable pool keeps its ID": {[]string{free, "POST nodepools => " + running, "GET op => 401", "GET p1 => " + notFound, free}, "p1", "401"},
		"a failure may leave nothing":     {[]string{free, "POST nodepools => " + running, `GET op => 200 {"state":"FAILED"}`, "GET p1 => " + notFound, free}, "", "failed"},
		"an outage keeps the ID":          {[]string{free, "POST nodepools => " + running, "GET op => 401", "GET p1 => 401", "GET nodepools => 401"}, "p1", "401"},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, c.lines, func(ctx context.Context, cloud *client.Client, _ *script) {
				created, err := cloud.NodePools("").Create(ctx, api.NodePoolPost{Name: "gpu", ClusterID: "c1"})
				if created.ID != c.id || (err == nil) != (c.error == "") || !strings.Contains(fmt.Sprint(err), c.error) {
					t.Errorf("got %q, %v", created.ID, err)
				}
			})
		})
	}
}

// The answer may be the only word that a write was applied, so the caller must get it.
func TestASuccessThatArrivesWithAnInterruptIsKept(t *testing.T) {
	play(t, []string{"GET p1 => 200 " + pool, "GET p1 => 503"}, func(ctx context.Context, c *client.Client, s *script) {
		get := func() (api.NodePool, error) {
			interruptible, interrupt := context.WithCancel(ctx)
			defer interrupt()
			s.beforeAnswer = interrupt
			return c.NodePools("").Get(interruptible, "p1")
		}
		if p, err := get(); err != nil || p.ID != "p1" {
			t.Errorf("a success gave %+v, %v", p, err)
		}
		if _, err := get(); !errors.Is(err, context.Canceled) {
			t.Errorf("a failure gave %v", err)
		}
	})
}

func TestAnUpdateWaitsForABusyPool(t *testing.T) {
	idle, busy := "GET p1 => 200 "+pool, "GET p1 => 200 "+strings.Replace(pool, "RUNNING", "UPDATING", 1)
	lines := []string{
		busy,
		idle,
		"PATCH p1 => 409",
		busy,
		idle,
		"PATCH p1 => reset",
		strings.Replace(idle, `"count":2`, `"count":3`, 1),
	}
	play(t, lines, func(ctx context.Context, c *client.Client, _ *script) {
		if changed, err := c.NodePools(
			"",
		).Update(
			ctx,
			"p1",
			api.NodePoolPatch{Count: new(3)},
		); err != nil ||
			changed.Object.Count != 3 {
			t.Errorf("got %+v, %v", changed, err)
		}
	})
}

func TestADeleteReturnsOnlyOnceThePoolIsAbsent(t *testing.T) {
	lines := []string{
		"GET p1 => 200 " + pool,
		"DELETE p1 => " + running,
		`GET op => 200 {"state":"SUCCEEDED"}`,
		"GET p1 => 200 " + pool,
	}
	play(t, append(slices.Clone(lines), "GET p1 => "+notFound), func(ctx context.Context, c *client.Client, _ *script) {
		if err := c.NodePools("").Delete(ctx, "p1"); err != nil {
			t.Error(err)
		}
	})
	play(t, append(lines, lines[3]+"..."), func(ctx context.Context, c *client.Client, _ *script) {
		if err := c.NodePools("").Delete(ctx, "p1"); !errors.Is(err, client.ErrTimeout) {
			t.Error(err)
		}
	})
}

func TestListsArePagedAndNewValuesPassThrough(t *testing.T) {
	lines := []string{
		`GET nodepools => 200 {"items":[` + pool + `],"next_page_token":"a&b"}`,
		`GET nodepools => 200 {"items":[{"id":"p2","state":"STATE_NEW","health":{"issues":[{"code":"NOVEL"}]}}]}`,
	}
	play(t, lines, func(ctx context.Context, c *client.Client, s *script) {
		pools, err := c.NodePools("").InCluster(ctx, "")
		if err != nil || len(pools) != 2 || pools[1].State != "STATE_NEW" || pools[1].Issues()[0].Code != "NOVEL" ||
			s.requests[1].URL.RawQuery != "next_token=a%26b" {
			t.Errorf("got %+v, %v", pools, err)
		}
	})
}

func TestAnUnknownProjectIsNotAMissingPool(t *testing.T) {
	play(
		t,
		[]string{`GET projects => 200 {"items":[{"id":"x","name":"training"}]}`},
		func(ctx context.Context, c *client.Client, _ *script) {
			if _, err := c.NodePools(
				"trainign",
			).Get(
				ctx,
				"p1",
			); api.IsNotFound(err) ||
				!strings.Contains(fmt.Sprint(err), "nearest: training") {
				t.Error(err)
			}
		},
	)
}

func TestAnIDStaysOneSegmentOfThePath(t *testing.T) {
	play(t, []string{"GET c?d#e => " + notFound}, func(ctx context.Context, c *client.Client, s *script) {
		_, _ = c.NodePools("").Get(ctx, "a/../c?d#e")
		if got := s.requests[0].URL.RequestURI(); !strings.HasSuffix(got, "/nodepools/a%2F..%2Fc%3Fd%23e") {
			t.Error(got)
		}
	})
}

func TestAGatewaysNotFoundNeedsConfirming(t *testing.T) {
	for list, gone := range map[string]bool{"404 <html>": false, `200 {"items":[` + pool + `]}`: false, `200 {"items":[]}`: true} {
		play(
			t,
			[]string{"GET p1 => 404 <html>", "GET nodepools => " + list},
			func(ctx context.Context, c *client.Client, _ *script) {
				if err := c.NodePools("").Delete(ctx, "p1"); (err == nil) != gone {
					t.Errorf("with the list %s: %v", list, err)
				}
			},
		)
	}
}

func TestACreateThatRunsOutOfTimeInDoubtSaysSo(t *testing.T) {
	const free = `GET nodepools => 200 {"items":[]}`
	play(t, []string{free, "POST nodepools => 504", free}, func(ctx context.Context, c *client.Client, _ *script) {
		if _, err := c.NodePools(
			"",
		).Create(
			client.WithTimeout(ctx, time.Millisecond),
			api.NodePoolPost{Name: "gpu"},
		); !errors.Is(
			err,
			client.ErrInDoubt,
		) {
			t.Error(err)
		}
	})
}

// poolIn is the response for a pool in a state.
func poolIn(state string) string { return "200 " + strings.Replace(pool, "STATE_RUNNING", state, 1) }

func TestAPatchWaitsOutOtherStatesAndSendsTheCountItRead(t *testing.T) {
	lines := []string{
		"GET p1 => " + poolIn("STATE_UPGRADING"),
		"GET p1 => " + poolIn("STATE_NEVER_SEEN"),
		"GET p1 => 200 " + pool,
		"PATCH p1 => " + running,
		`GET op => 200 {"state":"SUCCEEDED"}`,
		"GET p1 => 200 " + pool,
	}
	play(t, lines, func(ctx context.Context, c *client.Client, s *script) {
		_, err := c.NodePools("").Update(ctx, "p1", api.NodePoolPatch{ConsentMode: api.ConsentOff})
		body, _ := io.ReadAll(s.requests[3].Body)
		if err != nil || string(body) != `{"count":2,"consent_mode":"off"}` {
			t.Errorf("sent %s: %v", body, err)
		}
	})
}

func TestAStateThatNeverEndsIsNamed(t *testing.T) {
	lines := []string{"GET p1 => " + poolIn("STATE_NEVER_SEEN") + "..."}
	play(t, lines, func(ctx context.Context, c *client.Client, _ *script) {
		changed, err := c.NodePools("").Update(ctx, "p1", api.NodePoolPatch{Count: new(3)})
		if !errors.Is(err, client.ErrTimeout) || !strings.Contains(err.Error(), "STATE_NEVER_SEEN") || changed.Sent {
			t.Errorf("sent: %t, error: %v", changed.Sent, err)
		}
	})
}

func TestADeletedObjectIsGone(t *testing.T) {
	deleted := poolIn("STATE_DELETED")
	lines := []string{
		"GET p1 => " + deleted,
		`GET nodepools => 200 {"items":[` + strings.TrimPrefix(deleted, "200 ") + "]}",
		"GET p1 => " + deleted,
	}
	play(t, lines, func(ctx context.Context, c *client.Client, _ *script) {
		pools := c.NodePools("")
		if _, err := pools.Get(ctx, "p1"); !api.IsNotFound(err) {
			t.Errorf("reading it: %v", err)
		}
		if listed, err := pools.InCluster(ctx, ""); err != nil || len(listed) > 0 {
			t.Errorf("listing it: %v, %v", listed, err)
		}
		if err := pools.Delete(ctx, "p1"); err != nil {
			t.Errorf("deleting it: %v", err)
		}
	})
}
