package kubeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/kube"
)

const (
	configMaps  = "/api/v1/namespaces/default/configmaps"
	secrets     = "/api/v1/namespaces/default/secrets"
	leases      = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	serverSide  = "application/apply-patch+yaml"
)

func (w *world) send(method, target, mediaType, body string) *httptest.ResponseRecorder {
	r, answer := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", mediaType)
	NewHandler(w, "1.35.5").ServeHTTP(answer, r)
	return answer
}

func (w *world) expect(t testing.TB, code int, method, target, mediaType, body string) string {
	t.Helper()
	answer := w.send(method, target, mediaType, body)
	if answer.Code != code {
		t.Fatalf("%s %s gave %d %.500s, want %d", method, target, answer.Code, answer.Body, code)
	}
	return answer.Body.String()
}

func TestKubectlStoresKindsWithoutPods(t *testing.T) {
	s := newShell(t, newWorld(t))
	const files = "-f testdata/platform/0-definitions.yaml -f testdata/platform/1-objects.yaml"
	s.ok("apply "+files, "configmap/settings created", "storageclass.storage.k8s.io/fast created")
	s.ok("apply "+files, "jobs.batch.example.com unchanged", "configmap/settings unchanged", "service/web unchanged")
	s.ok("apply -k testdata/platform", `configmap/generated-\w+ created`)
	s.ok("get cm,netpol,svc -A", "default configmap/settings", "team networkpolicy.networking.k8s.io/closed")
	s.ok("get secret token -o jsonpath={.type},{.data},{.stringData}", `^Opaque,\{"capacity":"aHVudGVyMg=="\},$`)
	s.ok("describe svc,secret,cm,sc", `TargetPort: 80/TCP`, "capacity: 7 bytes")
	s.ok("create secret generic typed --from-literal=a=b")
	s.ok("create clusterrolebinding system:view --clusterrole=view --user=someone")

	s.ok("delete namespace team")
	s.ok("create namespace team")
	s.ok("get cm,secrets,svc -n team", "No resources found")
	s.ok("get cm,sc -o name", "^configmap/settings\nstorageclass.storage.k8s.io/fast\n$")
}

func TestKubectlStoresCustomResources(t *testing.T) {
	s := newShell(t, busyWorld(t))
	s.fails("apply -f testdata/gang.yaml", "ensure CRDs are installed first")
	s.ok("apply -f testdata/platform/0-definitions.yaml")
	s.ok("wait --for=condition=Established crd/jobs.batch.example.com", "condition met")
	s.ok("apply -f testdata/gang.yaml", "Warning: .* its pod template is not simulated: no pods will run", "created")
	s.ok("apply -f testdata/gang.yaml", "unchanged")
	s.ok(`patch gang train --type=merge -p {"spec":{"queue":"night"}}`)
	s.ok("get gang train -o jsonpath={.apiVersion},{.spec.queue},{.spec.limits.anything}",
		"^batch.example.com/v1,night,goes$")
	s.fails("get --raw /clusters/test/apis/batch.example.com/v2/jobs", "is not simulated")

	s.ok("delete crd jobs.batch.example.com")
	s.ok("apply -f testdata/platform/0-definitions.yaml")
	s.ok("get gang -A", "No resources found")
	s.ok("get jobs", "train Running")
}

func TestInertObjectsAreChecked(t *testing.T) {
	const definition = `{"metadata":{"name":"%s"},"spec":{"group":"example.com","scope":"Cluster",` +
		`"names":{"kind":"%s","plural":"things"},"versions":[{"name":"v1","served":true}]}}`
	w := newWorld(t)
	w.expect(t, 201, "POST", definitions, plain, fmt.Sprintf(definition, "things.example.com", "Thing"))
	const things = definitions + "/things.example.com"
	for _, x := range []struct {
		method, target, mediaType, body string
		code                            int
		want                            string
	}{
		{"POST", configMaps + "?fieldValidation=Strict", plain, `{"metadata":{"name":"a"},"date":{}}`, 400, "unknown field"},
		{"POST", configMaps, plain, `{"metadata":{"name":"Upper"}}`, 422, "metadata.name"},
		{"POST", "/api/v1/namespaces/none/configmaps", plain, `{"metadata":{"name":"a"}}`, 404, "namespaces"},
		{"POST", "/api/v1/namespaces/default/resourcequotas", plain, `{"spec":{"hard":{"cpu":"x"}}}`, 400, "spec.hard.cpu"},
		{"POST", definitions, plain, fmt.Sprintf(definition, "other.example.com", "Thing"), 422, "spec.names.plural"},
		{"POST", definitions, plain, `{"metadata":{"name":"a"},"spec":[]}`, 422, "spec"},
		{"POST", definitions, plain, `null`, 422, "spec.versions"},
		{"PUT", things, plain, fmt.Sprintf(definition, "things.example.com", "Other"), 422, "immutable"},
		{"PATCH", things, strategic, `{}`, 415, "not simulated"},
		{"POST", "/apis/example.com/v1/things", plain, `{"metadata":{"name":"a","labels":{"a":1}}}`, 400, "labels"},
		{"GET", "/apis/example.org/v1/things", "", "", 404, "not simulated"},
		{"PATCH", configMaps + "/a", serverSide, `{"metadata":{"name":"a"}}`, 400, "fieldManager"},
	} {
		before := w.saved()
		if body := w.expect(t, x.code, x.method, x.target, x.mediaType, x.body); !strings.Contains(body, x.want) {
			t.Errorf("%s %s gave %s, want %q", x.method, x.target, body, x.want)
		}
		if w.saved() != before {
			t.Errorf("%s %s changed the cluster", x.method, x.target)
		}
	}
}

func TestPatchesCannotGrowAnObjectPastTheLimit(t *testing.T) {
	w, half := newWorld(t), strings.Repeat("x", kube.MaxManifestBytes/2)
	w.expect(t, 201, "POST", configMaps, plain, `{"metadata":{"name":"big"},"data":{"a":"`+half+`"}}`)
	w.expect(t, 413, "PATCH", configMaps+"/big", merge, `{"data":{"b":"`+half+`"}}`)
}

func TestALeaseCanBeALock(t *testing.T) {
	w := newWorld(t)
	const lease = `{"metadata":{"name":"lock"},"spec":{"holderIdentity":"first"}}`
	held := w.expect(t, 201, "POST", leases, plain, lease)
	w.expect(t, 409, "POST", leases, plain, lease)
	w.expect(t, 200, "PUT", leases+"/lock", plain, strings.Replace(held, "first", "second", 1))
	w.expect(t, 409, "PUT", leases+"/lock", plain, strings.Replace(held, "first", "third", 1))
}

func TestErrorsNeverQuoteASecret(t *testing.T) {
	w := newWorld(t)
	w.expect(t, 201, "POST", secrets, plain, `{"metadata":{"name":"s"},"stringData":{"k":"hunter2"}}`)
	for _, x := range []struct{ method, mediaType, body string }{
		{"PUT", plain, `{"metadata":{"name":"s"},"data":{"k":"hunter2!"}}`},
		{"PUT", plain, `{"metadata":{"name":"s"},"stringData":["hunter2"]}`},
		{"PUT", plain, `{"metadata":{"name":"s"},"stringData":{"k":424242}}`},
		{"PUT", plain, `{"metadata":{"name":"s"},"stringDate":{"limits":"hunter2"}}`},
		{"PATCH", strategic, `{"data":{"$patch":"odd","k":"hunter2"}}`},
		{"PATCH", operations, `[{"op":"test","path":"/data/k","value":"hunter2"}]`},
		{"PATCH", serverSide, "stringData:\n  k: *hunter2"},
		{"PATCH", serverSide, "stringData:\n  k: !!int hunter2"},
	} {
		answer := w.send(x.method, secrets+"/s?fieldValidation=Strict&fieldManager=m", x.mediaType, x.body)
		text := answer.Body.String()
		quoted := strings.Contains(text, "hunter2") || strings.Contains(text, "aHVudGVy") || strings.Contains(text, "424242")
		if answer.Code < http.StatusBadRequest || quoted {
			t.Errorf("%s gave %d %s", x.body, answer.Code, text)
		}
	}
}

func TestDeletedInertObjectsLeaveNoRecords(t *testing.T) {
	w := newWorld(t)
	w.expect(t, 201, "POST", configMaps, plain, `{"metadata":{"name":"a"}}`)
	w.expect(t, 200, "DELETE", configMaps+"/a", "", "")
	var s snapshot
	must(t, json.Unmarshal(w.stored, &s))
	for name, body := range s.Records {
		if strings.Contains(name, "ConfigMap") && (body != nil || s.Header.Records[name] != 0) {
			t.Errorf("the record %s is left", name)
		}
	}
}
