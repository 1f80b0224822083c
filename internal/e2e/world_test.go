package e2e_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
)

// Eight writers start on a directory with no world, and about half of their processes are killed at a random moment.
func TestNoAcknowledgedWriteIsLostAmongKilledWriters(t *testing.T) {
	t.Parallel()
	w := &workdir{TB: t, dir: t.TempDir()}
	var writers sync.WaitGroup
	acknowledged := make([][]string, 8)
	for writer := range acknowledged {
		writers.Go(func() {
			random, usual := rand.New(rand.NewPCG(1, uint64(writer))), 50*time.Millisecond
			for i := range 16 {
				name, start := fmt.Sprintf("w%d-%d", writer, i), time.Now()
				var output bytes.Buffer
				cmd := w.command("crusoe kubernetes nodepools create --cluster-id 6f8e2a1b-7b1d-4c8e-a9f2-8e3d6c1f2a0c --type c1a.4x --count 20 --name " + name)
				cmd.Stderr = &output
				if err := cmd.Start(); err != nil {
					t.Error(err)
					return
				}
				doomed := random.IntN(2) == 0
				if doomed {
					time.AfterFunc(time.Duration(random.Float64()*float64(usual)), func() { _ = cmd.Process.Kill() })
				}
				switch err := cmd.Wait(); {
				case err == nil:
					acknowledged[writer], usual = append(acknowledged[writer], name), time.Since(start)
				case !doomed || strings.Contains(output.String(), "Error"):
					t.Errorf("%s: %v: %s", name, err, &output)
				}
			}
		})
	}
	writers.Wait()
	pools := w.world().Pools()
	for _, name := range slices.Concat(acknowledged...) {
		if !slices.ContainsFunc(pools, func(p api.NodePool) bool { return p.Name == name && *p.Current == 20 }) {
			t.Errorf("pool %s was acknowledged, and is not there", name)
		}
	}
	for _, p := range pools {
		if len(p.InstanceIDs) != 20 {
			t.Errorf("pool %s was stored in part, with %d VMs", p.Name, len(p.InstanceIDs))
		}
	}
}

// Each directory of testdata/releases was made by that release, as its make.sh says, and is never made again.
// The simulator's tests compare each world with its status.json.
func TestWhatEarlierReleasesStoredStillOpens(t *testing.T) {
	t.Parallel()
	for _, dir := range glob(t, "../internal/e2e/testdata/releases/*") {
		w := newWorkdir(t)
		w.copy(dir)
		w.env = []string{"CRUSOE_SIM_DIR=world"}
		w.run(emptyPlan)

		// It was stored in the middle of things, which must go on.
		w.run("crusoe sim fault clear")
		w.run("crusoe sim capacity clear l40s-48gb.10x")
		w.run("crusoe sim settle")
		for _, p := range acctest.NewWorld(t, w.dir+"/world").Pools() {
			if p.State != api.StateRunning {
				t.Errorf("pool %s is in %s", p.Name, p.State)
			}
		}
		w.run(destroy)
	}
}
