package kubeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/kube"
)

const (
	deployments = "/apis/apps/v1/namespaces/default/deployments"
	pods        = "/api/v1/namespaces/default/pods"
	plain       = "application/json"
	merge       = "application/merge-patch+json"
	strategic   = "application/strategic-merge-patch+json"
	operations  = "application/json-patch+json"
)

var exchanges = []struct {
	method, target, mediaType, body string
	code                            int
	want                            string
}{
	{"GET", pods + "?labelSelector=app+in+(db)", "", "", 200, `"name":"db-0"`},
	{"GET", pods + "?labelSelector=app+in", "", "", 400, "unable to parse"},
	{"GET", pods + "?fieldSelector=spec.colour=red", "", "", 400, "not simulated"},
	{"GET", "/apis/metrics.k8s.io/v1beta1/nodes/a", "", "", 200, `"memory":"40Gi"`},
	{"GET", "/apis/metrics.k8s.io/v1beta1/nodes/z", "", "", 404, "not found"},
	{"DELETE", "/apis/metrics.k8s.io/v1beta1/nodes/a", "", "", 405, "not simulated"},
	{"DELETE", pods, "", "", 405, "not simulated"},
	{"DELETE", pods + "/db-0?gracePeriodSeconds=0", "", "", 200, "Success"},
	{"DELETE", pods + "/db-0", plain, `{"preconditions":{"uid":"another"}}`, 409, "preconditions"},
	{"POST", pods + "/db-0/eviction", plain, `{"metadata":{"name":"db-0"}}`, 201, "Success"},
	{"POST", "/api/v1/nodes", plain, `{"metadata":{"name":"c"}}`, 403, "not simulated"},
	{
		"POST",
		pods,
		plain,
		`{"metadata":{"generateName":"x-"},"spec":{"containers":[{"name":"m","image":"m"}]}}`,
		201,
		`"name":"x-`,
	},
	{
		"POST",
		pods,
		plain,
		`{"metadata":{"name":"db-0"},"spec":{"containers":[{"name":"m","image":"m"}]}}`,
		409,
		"already exists",
	},
	{"POST", pods, plain, `{"metadata":{"name":"x","namespace":"other"}}`, 400, "does not match"},
	{"POST", pods, plain, `{"kind":"Job"}`, 400, "is a Job"},
	{"POST", pods, "text/plain", "pod", 415, "not simulated"},
	{
		"POST",
		pods,
		"application/vnd.kubernetes.protobuf",
		"k8s\x00\x12\x05\x0a\x03\x0a\x01x",
		422,
		"spec.containers: Required",
	},
	{"PUT", deployments + "/web/scale", "", `{"metadata":{"name":"web","resourceVersion":"2"}}`, 409, "has been modified"},
	{"PUT", deployments + "/web/status", plain, "{}", 405, "not simulated"},
	{"PATCH", deployments + "/web", merge, `{"metadata":{"name":"other"}}`, 400, "does not match"},
	{
		"PATCH",
		deployments + "/web?fieldValidation=Strict",
		strategic,
		`{"spec":{"replicaz":1}}`,
		422,
		"strict decoding error",
	},
	{
		"PATCH",
		deployments + "/web",
		strategic,
		`{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"web:2"}]}}}}`,
		200,
		"nvidia.com/gpu",
	},
	{
		"PATCH",
		deployments + "/web",
		operations,
		`[{"op":"replace","path":"/spec/replicas","value":-1}]`,
		422,
		"spec.replicas",
	},
	{
		"PATCH",
		"/api/v1/nodes/a",
		merge,
		`{"spec":{"taints":[{"key":"k","effect":"Never"}]}}`,
		422,
		"spec.taints[0].effect",
	},
}

func TestExchanges(t *testing.T) {
	for _, x := range exchanges {
		t.Run(x.method+" "+x.target+" "+x.want, func(t *testing.T) {
			r := httptest.NewRequest(x.method, x.target, strings.NewReader(x.body))
			r.Header.Set("Content-Type", x.mediaType)
			expectAnswer(t, busyWorld(t), r, x.code, x.want)
		})
	}
}

func expectAnswer(t *testing.T, w *world, r *http.Request, code int, want string) {
	t.Helper()
	answer := httptest.NewRecorder()
	NewHandler(w, "1.35.5").ServeHTTP(answer, r)
	if answer.Code != code || !strings.Contains(answer.Body.String(), want) {
		t.Fatalf("got %d %s, want %d with %q", answer.Code, answer.Body, code, want)
	}
}

func TestBodyLimit(t *testing.T) {
	r := httptest.NewRequest(http.MethodPost, pods, bytes.NewReader(make([]byte, kube.MaxManifestBytes+1)))
	expectAnswer(t, newWorld(t), r, http.StatusRequestEntityTooLarge, "4 MiB")
}

func TestWriteError(t *testing.T) {
	for err, code := range map[error]int{
		fmt.Errorf("checking: %w", apierrors.NewUnauthorized("no certificate")): http.StatusUnauthorized,
		errors.New("the disk is full"):                                          http.StatusInternalServerError,
	} {
		answer := httptest.NewRecorder()
		WriteError(answer, err)
		var status metav1.Status
		must(t, json.Unmarshal(answer.Body.Bytes(), &status))
		if answer.Code != code || int(status.Code) != code || status.Kind != "Status" {
			t.Errorf("%v gave %d %+v", err, answer.Code, status)
		}
	}
}

func TestWatch(t *testing.T) {
	w := busyWorld(t)
	server := httptest.NewServer(NewHandler(w, "1.35.5"))
	// Close waits for the handlers, so it also checks that watches end with their requests.
	t.Cleanup(server.Close)
	open := func(query string) func(want ...string) {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+pods+"?watch=true&"+query, nil)
		must(t, err)
		response, err := server.Client().Do(r)
		must(t, err)
		t.Cleanup(func() { response.Body.Close() })
		events := json.NewDecoder(response.Body)
		return func(want ...string) {
			t.Helper()
			for _, want := range want {
				var event struct {
					Type   string
					Object metav1.PartialObjectMetadata
				}
				must(t, events.Decode(&event))
				if got := event.Type + " " + event.Object.Name; got != want {
					t.Fatalf("got the event %q, want %q", got, want)
				}
			}
		}
	}
	open("fieldSelector=metadata.name=gone&resourceVersion=7")("DELETED gone")

	expect := open("labelSelector=app=db&sendInitialEvents=true")
	expect("ADDED db-0", "BOOKMARK ")
	remove := func(kind, name string) {
		must(
			t,
			w.Update(
				t.Context(),
				func(c *kube.Cluster) error { return c.Delete(kube.Ref{Kind: kind, Namespace: "default", Name: name}) },
			),
		)
	}
	remove(kube.KindPod, "db-0")
	expect("DELETED db-0", "ADDED db-0")
	w.advance(t)
	expect("MODIFIED db-0")
	remove(kube.KindStatefulSet, "db")
	expect("DELETED db-0")
}

// FuzzHandler checks that every request gets JSON, that a refusal is a Status and
// changes nothing, and that what is accepted can be read back.
func FuzzHandler(f *testing.F) {
	for _, x := range exchanges {
		f.Add(x.method, x.target, x.mediaType, x.body)
	}
	f.Add("GET", pods+"?watch=1&resourceVersion=1", "", "")
	start := busyWorld(f)
	f.Fuzz(func(t *testing.T, method, target, mediaType, body string) {
		// The request is over already, so that a watch ends after its first look.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		r, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
		if err != nil {
			return
		}
		r.Header.Set("Content-Type", mediaType)
		w, answer := &world{stored: start.stored, now: start.now}, httptest.NewRecorder()
		NewHandler(w, "1.35.5").ServeHTTP(answer, r)
		if answer.Code >= http.StatusBadRequest {
			var status metav1.Status
			must(t, json.Unmarshal(answer.Body.Bytes(), &status))
			if int(status.Code) != answer.Code || answer.Code >= http.StatusInternalServerError || w.saved() != start.saved() {
				t.Fatalf("got %d %s; the cluster changed: %t", answer.Code, answer.Body, w.saved() != start.saved())
			}
			return
		}
		must(t, w.View(ctx, func(c *kube.Cluster) error {
			for _, kind := range kube.Kinds {
				for _, obj := range c.List(kind.Kind, "") {
					if want := strings.Count(kind.Columns, ",") + strings.Count(kind.Columns, ";") + 1; len(c.Cells(obj)) != want {
						return fmt.Errorf("the row of %s does not have %d cells", kube.RefOf(obj), want)
					}
				}
			}
			return nil
		}))
	})
}

func TestAnIdleWatchReadsTheClusterOnlyAtItsStart(t *testing.T) {
	w := busyWorld(t)
	expectAnswer(t, w, httptest.NewRequest(http.MethodGet, pods+"?watch=true&timeoutSeconds=1", nil), http.StatusOK, "ADDED")
	if w.views != 1 {
		t.Errorf("it read the cluster %d times", w.views)
	}
}
