package kubeapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
)

func TestServerSideApply(t *testing.T) {
	const (
		web   = deployments + "/web"
		shell = `
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  strategy: %s
  template:
    metadata: {labels: {app: web}, annotations: %s}
    spec: {containers: [%s]}`
	)
	w := newWorld(t)
	apply := func(code int, manager, body string) appsv1.Deployment {
		t.Helper()
		var d appsv1.Deployment
		answer := w.expect(t, code, http.MethodPatch, web+"?fieldManager="+manager, serverSide, body)
		must(t, json.Unmarshal([]byte(answer), &d))
		return d
	}
	containers := func(d appsv1.Deployment) (described []string) {
		for _, c := range d.Spec.Template.Spec.Containers {
			described = append(described, strings.Join(append([]string{c.Name, c.Image}, c.Args...), " "))
		}
		return described
	}
	expect := func(what string, got, want any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}

	first := fmt.Sprintf(shell, "{rollingUpdate: {maxSurge: 1}}", "{checksum: one}",
		"{name: main, image: v1, args: [a, b], workingDir: /w}, {name: old, image: v1}")
	apply(http.StatusCreated, "helm", first)
	expect("the generation after the same apply again", apply(http.StatusOK, "helm", first).Generation, int64(1))

	d := apply(http.StatusOK, "mesh", `
metadata: {name: web}
spec: {template: {spec: {containers: [{name: main, workingDir: /w}, {name: proxy, image: v9}]}}}`)
	expect("containers after another's partial apply", containers(d), []string{"main v1 a b", "proxy v9", "old v1"})
	w.expect(t, http.StatusOK, http.MethodPatch, web, merge,
		`{"spec":{"replicas":3,"template":{"metadata":{"annotations":{"restartedAt":"noon"}}}}}`)

	d = apply(http.StatusOK, "helm", fmt.Sprintf(shell, "{type: Recreate}", "null", "{name: main, image: v2, args: [c]}"))
	expect("containers", containers(d), []string{"main v2 c", "proxy v9"})
	expect("a field that another manager still applies", d.Spec.Template.Spec.Containers[0].WorkingDir, "/w")
	expect("replicas that nobody applied", *d.Spec.Replicas, int32(3))
	expect("annotations", d.Spec.Template.Annotations, map[string]string{"restartedAt": "noon"})
	expect("the strategy", d.Spec.Strategy, appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType})

	d = apply(http.StatusOK, "mesh", "metadata: {name: web}")
	expect("that field after the other lets go", d.Spec.Template.Spec.Containers[0].WorkingDir, "")
	expect("containers after the other lets go", containers(d), []string{"main v2 c"})
}
