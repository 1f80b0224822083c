//go:build linux

package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
)

// BenchmarkRehearse times the command, from the files to the report. Each plan changes one pool.
func BenchmarkRehearse(b *testing.B) {
	for _, fleet := range []fleets.Fleet{fleets.Medium, fleets.Large} {
		b.Run(fmt.Sprint("pods=", fleet.Pods()), func(b *testing.B) {
			w := &workdir{TB: b, dir: b.TempDir()}
			dump, err := os.Create(w.dir + "/cluster.json")
			acctest.Must(b, err)
			acctest.Must(b, errors.Join(fleet.WriteJSON(dump), dump.Close()))

			replace, update := tfjson.Actions{tfjson.ActionDelete, tfjson.ActionCreate}, tfjson.Actions{tfjson.ActionUpdate}
			w.write("replace.json", planFor(b, fleet, replace, map[string]any{"type": "h200-141gb-sxm-ib.8x"}))
			w.write("upgrade.json", planFor(b, fleet, update, map[string]any{"version": "1.34.5-cmk.1"}))
			for _, arguments := range []string{"replace.json --no-alternatives", "replace.json", "upgrade.json"} {
				b.Run(arguments, func(b *testing.B) {
					var runs timings
					peak := runs.of(w, "crusoe sim rehearse --cluster cluster.json --fail-on never "+arguments)
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(runs.medianMs(), "rehearse-ms")
					b.ReportMetric(float64(peak)/1024, "peak-MiB")
				})
			}
		})
	}
}

// planFor changes some arguments of a fleet's first pool.
func planFor(t testing.TB, fleet fleets.Fleet, actions tfjson.Actions, arguments map[string]any) string {
	state := fleet.State()
	pool := state.Values.RootModule.Resources[1]
	after := maps.Clone(pool.AttributeValues)
	maps.Copy(after, arguments)
	text, err := json.Marshal(tfjson.Plan{FormatVersion: "1.2", PriorState: state, ResourceChanges: []*tfjson.ResourceChange{{
		Address: pool.Address,
		Mode:    pool.Mode,
		Type:    pool.Type,
		Name:    pool.Name,
		Change:  &tfjson.Change{Actions: actions, Before: pool.AttributeValues, After: after},
	}}})
	acctest.Must(t, err)
	return string(text)
}
