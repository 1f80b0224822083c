package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/kube"
)

// shell runs the real kubectl against a world, behind a path prefix as in the simulator.
type shell struct {
	*world
	t   *testing.T
	env []string
	// watches gets a value when a watch has begun.
	watches chan struct{}
}

func newShell(t *testing.T, w *world) *shell {
	if _, err := exec.LookPath("kubectl"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("kubectl is not on PATH")
	}
	t.Parallel()
	s := &shell{world: w, t: t, watches: make(chan struct{}, 100)}
	api := http.StripPrefix("/clusters/test", NewHandler(w, "1.35.5"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			s.watches <- struct{}{}
		}
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	home := t.TempDir()
	config := filepath.Join(home, "config")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `---
{apiVersion: v1, kind: Config, current-context: sim,
  clusters: [{name: sim, cluster: {server: "%s/clusters/test"}}], contexts: [{name: sim, context: {cluster: sim}}]}`+"\n", server.URL), 0o600))
	s.env = []string{"HOME=" + home, "KUBECONFIG=" + config, "PATH=" + os.Getenv("PATH")}
	return s
}

// run returns what a command prints, with each run of spaces as one.
func (s *shell) run(command string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "kubectl", strings.Fields(command)...)
	cmd.Env = s.env
	out, err := cmd.CombinedOutput()
	return regexp.MustCompile(`[ \t]+`).ReplaceAllString(string(out), " "), err
}

func (s *shell) check(command string, succeeds bool, patterns []string) string {
	s.t.Helper()
	out, err := s.run(command)
	if (err == nil) != succeeds {
		s.t.Fatalf("kubectl %s: %v\n%s", command, err, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(out) {
			s.t.Fatalf("kubectl %s: no match for %q in\n%s", command, pattern, out)
		}
	}
	return out
}

func (s *shell) ok(command string, patterns ...string) string {
	s.t.Helper()
	return s.check(command, true, patterns)
}

func (s *shell) fails(command string, patterns ...string) {
	s.t.Helper()
	s.check(command, false, patterns)
}

// await runs a command that watches, and lets time pass only once it does.
func (s *shell) await(command, want string) {
	s.t.Helper()
	for len(s.watches) > 0 {
		<-s.watches
	}
	var out string
	done := make(chan error)
	go func() {
		var err error
		out, err = s.run(command)
		done <- err
	}()
	var tick <-chan time.Time
	for {
		select {
		case <-s.watches:
			tick = time.Tick(50 * time.Millisecond)
		case <-tick:
			s.advance(s.t)
		case err := <-done:
			if err != nil || tick == nil || !strings.Contains(out, want) {
				s.t.Fatalf("kubectl %s: %v, watched: %t\n%s", command, err, tick != nil, out)
			}
			return
		}
	}
}

// changedApps writes testdata/apps.yaml with one change.
func (s *shell) changedApps(old, changed string) string {
	text, err := os.ReadFile("testdata/apps.yaml")
	must(s.t, err)
	path := filepath.Join(s.t.TempDir(), "apps.yaml")
	must(s.t, os.WriteFile(path, []byte(strings.Replace(string(text), old, changed, 1)), 0o600))
	return path
}

func TestKubectlReads(t *testing.T) {
	s := newShell(t, busyWorld(t))
	s.ok("version", "Server Version: v1.35.5")
	s.ok(
		"get nodes -o wide -l kubernetes.io/hostname=b",
		`VERSION INTERNAL-IP.*\nb Ready <none> 10s v1.35.5 172.27.0.1 .*\n$`,
	)
	s.ok("get pods -A --field-selector spec.nodeName=a", `default web-\w+-\w{5} 1/1 Running 0 10s`)
	s.ok(
		"get all,pdb,ns -o wide",
		"deployment.apps/web 4/4 4 4 10s main web:1 app=web",
		"daemonset.apps/agent 2 2 2 2 2 <none>",
		"statefulset.apps/db 1/1",
		"job.batch/train Running 0/1 10s",
		`replicaset.apps/web-\w+ 4 4 4`,
		"web 4 N/A 0",
		"kube-system Active",
	)
	s.ok("get events --sort-by=.lastTimestamp", "Normal Scheduled pod/db-0 Successfully assigned default/db-0")
	s.ok("describe node a", `Allocated resources:(.*\n){1,8} nvidia.com/gpu 2 2`, `cpu 4 \(25%\)`)
	s.ok("describe pod db-0", "Controlled By: StatefulSet/db", "Started container main")
	s.ok(
		"describe deploy,rs,sts,ds,job,pdb",
		`NewReplicaSet: web-\w+ \(4/4 replicas created\)`,
		"Allowed disruptions: 0",
		"Pods Statuses: 1 Active",
	)
	s.ok("top nodes", "a 4000m 25% 40960Mi 62%")
	s.ok("top pods -l app=web", `web-\S+ 2000m 20480Mi`)
	s.fails("get pod nobody", `pods "nobody" not found`)

	exported, err := kube.ParseManifest([]byte(s.ok("get all,pdb -o json")))
	must(t, err)
	if got := len(exported.Refs()); got != 5 {
		t.Fatalf("the export has %v, want the five objects that were applied", exported.Refs())
	}
}

func TestKubectlApplies(t *testing.T) {
	s := newShell(t, newWorld(t))
	s.fails("apply -f "+s.changedApps("replicas", "replicaz"), `strict decoding error: unknown field "spec.replicaz"`)
	s.ok(
		"apply -f testdata/apps.yaml",
		"deployment.apps/web created",
		"daemonset.apps/agent unchanged",
		"job.batch/train unchanged",
	)
	s.fails("apply -f "+s.changedApps("replicas", "replicaz"), `strict decoding error: unknown field "spec.replicaz"`)
	s.ok("apply -f "+s.changedApps("web:1", "web:2"), "deployment.apps/web configured")
	s.await("rollout status deployment web", "successfully rolled out")
	s.ok("rollout undo deployment web", "rolled back")
	s.ok("get deployment web -o jsonpath={..image}", "^web:1$")
	s.fails("apply -f "+s.changedApps("train:1", "train:2"), "field is immutable")
	s.ok("delete -f testdata/apps.yaml", `"web" deleted`)
	s.ok("get all", "No resources found")

	s.fails("create deployment api --image=api -n team", `namespaces "team" not found`)
	s.ok("create namespace team")
	s.ok("create deployment api --image=api --replicas=2 -n team")
	s.await("wait --for=condition=Available deployment/api -n team", "condition met")
	s.ok(
		`run bare --image=bare -n team --overrides={"spec":{"priorityClassName":"high"}}`,
		"Warning: Pod team/bare: PriorityClass high does not exist",
	)
	s.ok("label pod bare -n team tier=gold")
	s.ok("get pods -A -l tier=gold", "team bare")
	s.ok("delete namespace team")
	s.ok("get pods -A", "No resources found")
}

func TestKubectlChangesWorkloads(t *testing.T) {
	s := newShell(t, busyWorld(t))
	s.ok("scale deployment web --replicas=0")
	s.fails("scale deployment web --current-replicas=1 --replicas=2", "Expected replicas to be 1, was 0")
	s.ok("scale deployment web --current-replicas=0 --replicas=2")
	s.fails("scale deployment web --replicas=200000", "the limit is 150,000")
	s.env = append(s.env, "KUBE_EDITOR=sed -i.bak s/replicas:.2/replicas:\\ 3/")
	s.ok("edit deployment web", "edited")
	s.ok("get deployment web", "web 0/3")
	s.ok("scale statefulset db --replicas=2")
	for _, workload := range []string{"statefulset/db", "daemonset/agent"} {
		s.ok("rollout restart " + workload)
		s.await("rollout status "+workload, "roll")
	}
	s.ok("delete pod db-0")
	s.await("wait --for=condition=Ready pod/db-0", "condition met")
	s.ok("delete pod db-1 --force --grace-period=0", "force deleted")
}

func TestKubectlChangesNodes(t *testing.T) {
	s := newShell(t, busyWorld(t))
	s.ok("label node a pool=gpu")
	s.ok("taint node a dedicated=gpu:NoExecute")
	s.ok("get pods --field-selector spec.nodeName=a", "No resources found")
	s.ok("taint node a dedicated-")
	s.ok("cordon a")
	s.ok("get nodes -l pool=gpu", "a Ready,SchedulingDisabled")
	s.ok("uncordon a")
	s.ok("get node a -o jsonpath={.spec}", `^\{\}$`)
	s.advance(t)
	s.ok("get pods", "0/1 CrashLoopBackOff")
	s.ok("describe pods -l app=web", "Reason: OOMKilled", "Controlled By: ReplicaSet/web-")
	s.fails("label node a bad=not/valid", "not/valid")
	s.ok("delete node a", "deleted")
	s.fails("get node a", "not found")
}

func TestKubectlDrainHonoursBudgets(t *testing.T) {
	s := newShell(t, busyWorld(t))
	const drain = "drain a --ignore-daemonsets --delete-emptydir-data"
	s.fails(drain+" --timeout=1s", "Cannot evict pod as it would violate the pod's disruption budget")
	s.ok("get deployment web", "web 4/4")
	s.ok(`patch pdb web -p {"spec":{"minAvailable":2}}`)
	s.ok(drain, "node/a drained")
	s.ok("get pods --field-selector spec.nodeName=a --no-headers", `^agent-\w+ 1/1 Running.*\n$`)
}

func TestKubectlShowsAGPULeak(t *testing.T) {
	w := busyWorld(t)
	w.leaky = true
	s := newShell(t, w)
	s.ok("scale deployment web --replicas=0")
	s.ok("scale deployment web --replicas=8")
	s.ok("get pods -A --field-selector spec.nodeName=a", "0/1 UnexpectedAdmissionError")
	failed := strings.Fields(s.ok("get pods --field-selector status.phase=Failed -o name"))[0]
	s.ok(
		"describe "+failed,
		"Warning UnexpectedAdmissionError .* Allocate failed due to requested number of devices unavailable for nvidia.com/gpu",
	)
	s.ok("delete pods -A --field-selector spec.nodeName=a,status.phase=Failed", `pod "web-\S+" deleted`)
}

func TestKubectlChangesNothingOnADryRunOrARefusal(t *testing.T) {
	s := newShell(t, busyWorld(t))
	before := s.saved()
	for _, command := range []string{
		"apply -f " + s.changedApps("web:1", "web:2"), "create deployment api --image=api", "delete deployment web",
		"apply --server-side -f testdata/apps.yaml", "create configmap settings",
		"scale deployment web --replicas=1", "drain a --ignore-daemonsets --pod-selector=app!=web",
	} {
		s.ok(command+" --dry-run=server", "server dry run")
	}
	for _, command := range []string{
		"logs db-0", "exec db-0 -- true", "delete deployment web --cascade=orphan",
		"label pod db-0 tier=gold", "scale replicaset -l app=web --replicas=1", "get --raw /clusters/test/api/v1/namespaces/default/replicationcontrollers",
	} {
		s.fails(command, "is not simulated")
	}
	if s.saved() != before {
		t.Fatal("the cluster changed")
	}
}
