package importer_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer"
)

// damage deletes one value somewhere in a JSON tree, or replaces it by an extreme one of its type.
func damage(random *rand.Rand, tree any) any {
	switch value := tree.(type) {
	case map[string]any:
		if keys := slices.Sorted(maps.Keys(value)); len(keys) > 0 && random.IntN(8) > 0 {
			key := keys[random.IntN(len(keys))]
			value[key] = damage(random, value[key])
			return value
		}
	case []any:
		if len(value) > 0 && random.IntN(8) > 0 {
			i := random.IntN(len(value))
			value[i] = damage(random, value[i])
			return value
		}
	case float64:
		return []any{nil, -1, 0, 300}[random.IntN(4)]
	case string:
		return []any{nil, "", "x"}[random.IntN(3)]
	}
	return nil
}

// TestDamagedInputIsRefusedOrRuns wants no input to leave a world that cannot be used.
func TestDamagedInputIsRefusedOrRuns(t *testing.T) {
	const seeds = 100
	state, dump := readFile(t, fleetA+"terraform.tfstate"), readFile(t, fleetADump)
	accepted := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		damaged := func(text []byte, list string, times int) *bytes.Reader {
			var file map[string]any
			acctest.Must(t, json.Unmarshal(text, &file))
			items := file[list].([]any)
			for range times {
				i := random.IntN(len(items))
				items[i] = damage(random, items[i])
			}
			text, err := json.Marshal(file)
			acctest.Must(t, err)
			return bytes.NewReader(text)
		}
		s, stateErr := importer.ReadState("state", damaged(state, "resources", random.IntN(2)))
		d, dumpErr := importer.ReadDump(t.Context(), "dump", damaged(dump, "items", 4))
		if stateErr != nil || dumpErr != nil {
			continue
		}
		w := newWorld(t)
		if w.try(importer.Input{State: s, Dumps: []*importer.Dump{d}}) != nil {
			want(t, "clusters after a refusal", len(w.status().Clusters), 0)
			continue
		}
		accepted++
		for _, pool := range w.status().Clusters[0].NodePools {
			_, err := w.Controls().TriggerEvent(t.Context(), api.EventRequest{Kind: "delete_vm", NodePool: pool.ID})
			if err != nil && pool.Count > 0 {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
		w.settle()
		w.status()
	}
	if accepted < seeds/5 {
		t.Errorf("only %d inputs were accepted", accepted)
	}
}
