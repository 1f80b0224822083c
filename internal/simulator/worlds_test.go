package simulator_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/simulator"
)

const statusPath = "/v1/sim/status"

func (w wire) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w wire) fork() wire {
	fork, err := w.Fork(w.Context())
	w.must(err)
	return wire{w.TB, fork}
}

// everything is all that the controls show of a world.
func (w wire) everything() string {
	return w.ok("GET", statusPath, "") + w.ok("GET", "/v1/sim/events", "")
}

func (w wire) delete(path string) {
	w.ok("DELETE", path, "")
	w.settle()
}

func TestAWorldInMemoryAnswersAsOneOnDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	disk, memory := newWire(t), wire{t, simulator.NewInMemory()}
	for _, w := range []wire{disk, memory} {
		cluster, _, _ := w.shortPool()
		w.ok("POST", clusters+"/"+cluster+"/get-credentials", "")
	}
	if a, b := disk.everything(), memory.everything(); a != b {
		t.Errorf("on disk %s, in memory %s", a, b)
	}
	memory.must(memory.Reset())
	if entries, _ := os.ReadDir("."); len(entries) > 0 || strings.Contains(memory.everything(), "demo") {
		t.Errorf("after a reset there are the files %v, and %s", entries, memory.everything())
	}
}

func TestForksRunApartAndCanBeSaved(t *testing.T) {
	for name, parent := range map[string]wire{"disk": newWire(t), "memory": {t, simulator.NewInMemory()}} {
		_, pool, _ := parent.shortPool()
		before := parent.everything()
		forks := []wire{parent.fork(), parent.fork(), parent.fork()}
		var running sync.WaitGroup
		for count, fork := range forks {
			running.Go(func() {
				fork.send("PATCH", pools+"/"+pool, fmt.Sprintf(`{"count":%d}`, count+10))
				fork.send("POST", "/v1/sim/settle", "")
			})
		}
		running.Wait()
		if parent.everything() != before {
			t.Errorf("%s: a fork changed its parent", name)
		}
		parent.delete(pools + "/" + pool)
		for count, fork := range forks {
			if text := fork.ok("GET", pools+"/"+pool, ""); !strings.Contains(text, fmt.Sprintf(`"count":%d`, count+10)) {
				t.Errorf("%s: fork %d has %s", name, count, text)
			}
		}

		saved := newWire(t)
		saved.must(forks[0].Save(t.Context(), saved.Dir()))
		if err := forks[1].Save(t.Context(), saved.Dir()); !strings.Contains(fmt.Sprint(err), "a world already") {
			t.Errorf("%s: saving over a world gave %v", name, err)
		}
		if saved.everything() != forks[0].everything() {
			t.Errorf("%s: the saved world is %s", name, saved.everything())
		}
	}
}

func TestAnInterruptedRequestStopsAtItsNextStepAndChangesNothing(t *testing.T) {
	w := newWire(t)
	w.ok("POST", "/v1/sim/faults", `{"kind":"join_failure"}`)
	w.create(pools, `{"name":"gpu","cluster_id":"`+foreign+`","product_name":"c1a.4x","count":1}`)
	before := w.everything()

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	steps := 0
	ctx = simulator.WithProgress(ctx, func(time.Time) {
		if steps++; steps == 100 {
			interrupt()
		}
	})
	body := strings.NewReader(`{"kind":"advance","advance":"366d"}`)
	resp, err := w.RoundTrip(httptest.NewRequestWithContext(ctx, "POST", "/v1/sim/events", body))
	w.must(err)
	defer resp.Body.Close()
	if text, _ := io.ReadAll(resp.Body); steps != 100 || !strings.Contains(string(text), "canceled") {
		t.Errorf("after %d steps: %.200s", steps, text)
	}
	if w.everything() != before {
		t.Error("the world changed")
	}
}

func TestAnotherWorldsObjectsAreNotTakenForDeleted(t *testing.T) {
	home := newWire(t)
	cluster, pool, _ := home.shortPool()
	vm := firstID.FindStringSubmatch(home.ok("GET", pools+"/"+pool+"/vms", ""))[1]
	network, _ := home.create(networks, `{"name":"n","cidr":"10.0.0.0/16"}`)
	partition, _ := home.create(partitions, `{"name":"p","ib_network_id":"ib"}`)
	objects := []string{
		vms + "/" + vm,
		pools + "/" + pool,
		clusters + "/" + cluster,
		networks + "/" + network,
		partitions + "/" + partition,
	}
	expectAll := func(w wire, status int, message string) {
		t.Helper()
		for _, path := range objects {
			w.refused(status, message, "GET", path, "")
			w.refused(status, message, "DELETE", path, "")
		}
		w.refused(status, message, "PATCH", pools+"/"+pool, `{"count":1}`)
		w.refused(status, message, "POST", "/v1/sim/workloads/find?cluster="+cluster, `{}`)
	}

	none, other := newWire(t), newWire(t)
	expectAll(none, 400, "there is no simulated world in "+none.Dir())
	if _, err := os.Stat(none.Dir()); !os.IsNotExist(err) {
		t.Errorf("the directory was made: %v", err)
	}
	other.create(clusters, `{"name":"other","location":"l","version":"1.35"}`)
	expectAll(other, 400, "the simulated world in "+other.Dir()+" never had")

	for _, path := range objects {
		home.delete(path)
	}
	expectAll(home, 404, "does not exist")

	// A reset holds for every configuration, also once the first of them has made a new world.
	none.must(none.Reset())
	other.ok("POST", "/v1/sim/reset", "")
	for _, w := range []wire{none, other} {
		expectAll(w, 404, "does not exist")
		w.create(clusters, `{"name":"new","location":"l","version":"1.35"}`)
		expectAll(w, 404, "does not exist")
	}
}

func TestDeletedObjectsLeaveNoRecordsAndTheirIDsAreNotReused(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a thousand pools")
	}
	t.Parallel()
	w := wire{t, simulator.NewInMemory()}
	issued := map[string]bool{}
	cycle := func(name string) string {
		pool, operation := w.create(pools, `{"name":"`+name+`","cluster_id":"`+foreign+`","product_name":"c1a.4x"}`)
		if issued[pool] || issued[operation] {
			t.Fatalf("pool %s or its operation got an ID that was issued before", name)
		}
		issued[pool], issued[operation] = true, true
		w.delete(pools + "/" + pool)
		return pool
	}
	records := func() (n int) {
		dir := t.TempDir()
		w.must(w.Save(t.Context(), dir))
		db, err := sql.Open("sqlite", filepath.Join(dir, "world.db"))
		w.must(err)
		defer db.Close()
		w.must(db.QueryRow("SELECT count(*) FROM records").Scan(&n))
		return n
	}
	first := cycle("again")
	cycle("again")
	for i := range 1000 { // enough for the world to forget the two above
		cycle(fmt.Sprint("a", i))
	}
	full := records()
	for i := range 20 {
		cycle(fmt.Sprint("b", i))
		cycle("again")
	}
	if later := records(); later != full {
		t.Errorf("the world grew from %d to %d records", full, later)
	}
	w.refused(404, "does not exist", "GET", pools+"/"+first, "")
}

func TestOnlyOneServerRunsTheClock(t *testing.T) {
	first := newWire(t)
	first.serve(simulator.ServeOptions{Speed: 1})
	second := openWire(t, first.Dir())
	if _, err := second.Listen(
		t.Context(),
		simulator.ServeOptions{Speed: 1},
	); !strings.Contains(
		fmt.Sprint(err),
		"already runs its clock",
	) {
		t.Errorf("got %v", err)
	}
	second.serve(simulator.ServeOptions{})
}

// BenchmarkForkAFleet forks 10 pools of 500 nodes, from a file and from memory.
func BenchmarkForkAFleet(b *testing.B) {
	disk := newWire(b)
	for i := range 10 {
		disk.create(pools, fmt.Sprintf(`{"name":"p%d","cluster_id":%q,"product_name":"c1a.4x","count":500}`, i, foreign))
	}
	for name, parent := range map[string]wire{"file": disk, "memory": disk.fork()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				parent.fork()
			}
		})
	}
}
