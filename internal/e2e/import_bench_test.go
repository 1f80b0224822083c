//go:build linux

package e2e_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
)

// BenchmarkImport times the command, from its files to a world on disk.
func BenchmarkImport(b *testing.B) {
	for _, size := range []struct {
		name  string
		fleet fleets.Fleet
		write func(fleets.Fleet, io.Writer) error
		runs  int
	}{
		{"5000 pods", fleets.Medium, fleets.Fleet.WriteJSON, 9},
		{"5000 pods as YAML", fleets.Medium, fleets.Fleet.WriteYAML, 3},
		{"150000 pods", fleets.Large, fleets.Fleet.WriteJSON, 1},
	} {
		b.Run(size.name, func(b *testing.B) {
			w := &workdir{TB: b, dir: b.TempDir()}
			w.write("state.json", string(size.fleet.StateJSON()))
			file, err := os.Create(filepath.Join(w.dir, "dump"))
			acctest.Must(b, err)
			acctest.Must(b, errors.Join(size.write(size.fleet, file), file.Close()))
			var times timings
			var peakKiB int64
			for range size.runs {
				acctest.Must(b, os.RemoveAll(filepath.Join(w.dir, ".crusoe-sim")))
				peakKiB = max(peakKiB, times.of(w, "crusoe sim import --state state.json --cluster dump"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times.medianMs(), "ms")
			b.ReportMetric(float64(peakKiB>>10), "peak-MiB")
		})
	}
}
