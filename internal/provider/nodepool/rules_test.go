package nodepool

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/private"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

var null, unknown, text = types.StringNull(), types.StringUnknown(), types.StringValue

func TestIsNewPrefix(t *testing.T) {
	for name, c := range map[string]struct {
		wanted, prior types.String
		want          bool
	}{
		"the same":                    {text("gpu-"), text("gpu-"), false},
		"a shorter one":               {text("gpu"), text("gpu-"), true},
		"a first one that fits":       {text("gpu-"), null, false},
		"a first one that is another": {text("cpu-"), null, true},
		"removed":                     {null, text("gpu-"), false},
		"unknown":                     {unknown, text("gpu-"), true},
	} {
		if got := isNewPrefix(c.wanted, c.prior, "gpu-abcdefgh"); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestPlanPartition(t *testing.T) {
	a, b := text("a"), text("b")
	asIB := &private.State{Configured: []string{"ib_partition_id"}}
	adopted := &private.State{Adopted: true}
	for name, c := range map[string]struct {
		private             *private.State
		prior, config, want partition
		withheld, replaces  bool
	}{
		"unchanged": {private: asIB, prior: partition{a, a}, config: partition{null, a}, want: partition{a, a}},
		"renamed":   {private: asIB, prior: partition{a, a}, config: partition{a, null}, want: partition{a, null}},
		"changed": {
			private: asIB, prior: partition{a, a}, config: partition{null, b}, want: partition{a, b}, replaces: true,
		},
		"removed": {private: asIB, prior: partition{a, a}, replaces: true},
		"unknown": {
			private: asIB, prior: partition{a, a}, config: partition{unknown, null}, want: partition{unknown, null},
			replaces: true,
		},
		"imported, never configured": {private: adopted, prior: partition{a, a}, want: partition{a, a}},
		"imported, in capitals": {
			private: adopted, prior: partition{a, a}, config: partition{text("A"), null}, want: partition{a, a},
		},
		"imported, withheld": {private: adopted, config: partition{a, null}, want: partition{a, null}, withheld: true},
		"imported with none": {private: adopted, config: partition{a, null}, want: partition{a, null}, replaces: true},
	} {
		if got, replaces := planPartition(c.config, c.prior, c.private, c.withheld); got != c.want || replaces != c.replaces {
			t.Errorf("%s: got %v, replacing: %t", name, got, replaces)
		}
	}
}

func TestForecastRotation(t *testing.T) {
	byCount := func(n int) api.Rotation { return api.Rotation{Strategy: api.RotateByCount, Count: n} }
	half := api.Rotation{Strategy: api.RotateByPercentage, Percentage: 50}
	for name, c := range map[string]struct {
		rotation                 api.Rotation
		outdated, running, count int
		want                     rotationForecast
	}{
		"one at a time":          {byCount(1), 3, 3, 3, rotationForecast{batch: 1, rounds: 3, fewest: 2}},
		"a short last batch":     {byCount(2), 5, 5, 5, rotationForecast{batch: 2, rounds: 3, fewest: 3}},
		"a percentage":           {half, 5, 5, 5, rotationForecast{batch: 3, rounds: 2, fewest: 2}},
		"a lower count as well":  {byCount(1), 4, 4, 2, rotationForecast{batch: 1, rounds: 2, fewest: 1}},
		"a higher count as well": {byCount(1), 2, 2, 4, rotationForecast{batch: 1, rounds: 3, fewest: 3}},
	} {
		if got := forecastRotation(c.rotation, c.outdated, c.running, c.count); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestEarlierAttempts(t *testing.T) {
	pool := func(name, created, instanceType string, vms ...string) api.NodePool {
		return api.NodePool{Ref: api.Ref{ID: name, Name: name}, CreatedAt: created, Type: instanceType, InstanceIDs: vms}
	}
	attempt := pool("gpu-now0", "5", "h200")
	got := earlierAttempts([]api.NodePool{
		attempt,
		pool("gpu-left", "2", "h200", "vm"),
		pool("gpu-old0", "1", "h200", "vm"),
		pool("gpu-none", "3", "h200"),
		pool("gpu-h100", "3", "h100", "vm"),
		pool("gpu-twin", "5", "h200", "vm"),
		pool("cpu-else", "3", "h200", "vm"),
	}, attempt, "gpu-")
	if names := tfvalue.Map(got, func(p api.NodePool) string { return p.Name }); !slices.Equal(names, []string{"gpu-left"}) {
		t.Errorf("got %q", names)
	}
}
