package rollout_test

import (
	"fmt"
	"testing"

	"terraform-provider-crusoe/internal/rollout"
	"terraform-provider-crusoe/internal/simulator"
)

// BenchmarkRoll replaces every node of a full pool, in a world on disk. Each node has 8 pods, and each 40 pods are a
// Deployment with a budget. A pool of 500 cannot surge, so both sizes are rolled in place.
func BenchmarkRoll(b *testing.B) {
	for _, unavailable := range []string{"10%", "1"} {
		for _, nodes := range []int{50, 500} {
			b.Run(fmt.Sprintf("max_unavailable=%s/nodes=%d", unavailable, nodes), func(b *testing.B) {
				o := options(0, 0)
				o.Strategy.MaxUnavailable, _ = rollout.ParseAmount(unavailable)
				for b.Loop() {
					b.StopTimer()
					f := fullFleetOnDisk(b, nodes)
					b.StartTimer()
					_, err := f.roll(o)
					b.StopTimer()
					f.must(err)
					f.wantRolled(nodes)
					f.wantUnharmed()
					b.StartTimer()
				}
			})
		}
	}
}

func fullFleetOnDisk(b *testing.B, nodes int) *fleet {
	f := newFleet(b, nodes)
	var manifests []string
	for i := range nodes * 8 / 40 {
		name := fmt.Sprint("app-", i)
		manifests = append(manifests, deployment(name, 40, 1), budget(name, 10))
	}
	f.apply(manifests...)

	dir := b.TempDir()
	f.must(f.sim.Save(b.Context(), dir))
	sim, err := simulator.New(dir)
	f.must(err)
	b.Cleanup(func() { _ = sim.Close() })
	f.use(sim)
	return f
}
