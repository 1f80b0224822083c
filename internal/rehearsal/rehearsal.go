// Package rehearsal says what a Terraform plan will do to the pods of real clusters.
//
// It imports the plan's prior state and the clusters' dumps into a world in memory (fleet.go), and on a fork for each
// scenario (scenario.go) makes the calls that the provider would make (apply.go). What happened there is compared with
// the same scenario without the plan (findings.go), and that gives the verdict (verdict.go). No finding comes
// from which argument changed. Only the cases in which we cannot tell look at that (doubts.go).
//
// It opens no file and no socket, and the same input gives the same report.
package rehearsal

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer"
	"terraform-provider-crusoe/internal/rehearsal/price"
	"terraform-provider-crusoe/internal/simulator"
	"terraform-provider-crusoe/internal/tfplan"
)

// Input is what is rehearsed. Only Plan and Prices are required.
type Input struct {
	Plan      *tfplan.Plan
	Dumps     []*importer.Dump
	Manifests []Manifests
	// Generation overrides the CMK generation that the state suggests.
	Generation int
	// Scenarios names those to run beside as-planned. With none, all are run.
	Scenarios      []string
	NoAlternatives bool
	Prices         *price.List
}

// Manifests are workloads to start before the plan is applied. Cluster may be empty if only one can be meant.
type Manifests struct {
	Cluster string
	Files   []api.ManifestFile
}

// rehearsal is one call of Run.
type rehearsal struct {
	*fleet
	in        Input
	scenarios []*scenario
	// controls gives what each scenario comes to without the plan. Each is run once, when it is first needed.
	controls map[*scenario]func() (*outcome, error)
}

// Run rehearses a plan. It also returns the world as the plan leaves it.
func Run(ctx context.Context, in Input) (*Report, *simulator.Simulator, error) {
	scenarios, err := pickScenarios(in.Scenarios)
	if err != nil {
		return nil, nil, err
	}
	f, err := loadFleet(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	r := &rehearsal{fleet: f, in: in, scenarios: scenarios}
	r.prepareControls(ctx)

	planned, err := r.tryAsPlanned(ctx, in.Plan.Changes)
	if err != nil {
		return nil, nil, err
	}
	alternatives, err := r.tryTheRest(ctx, planned)
	if err != nil {
		return nil, nil, err
	}
	report := r.report(planned, alternatives)
	report.mask(in.Plan.Secrets)
	return report, planned.outcome.world, nil
}

// tryTheRest runs a plan's other scenarios and its alternatives: side by side, if as-planned alone calls for those.
func (r *rehearsal) tryTheRest(ctx context.Context, planned *trial) (alternatives []alternative, err error) {
	needsAlternatives := func() bool {
		verdict, _ := planned.verdict("it")
		return !r.in.NoAlternatives && (verdict != Safe || planned.leavesAnyOutdated())
	}
	tryAlternatives := func() (err error) {
		alternatives, err = r.tryAlternatives(ctx, planned)
		return err
	}
	var group errgroup.Group
	started := needsAlternatives()
	if started {
		group.Go(tryAlternatives)
	}
	group.Go(func() error { return r.tryOtherScenarios(ctx, planned) })
	if err = group.Wait(); err == nil && !started && needsAlternatives() {
		err = tryAlternatives()
	}
	return alternatives, err
}

// trial is a set of changes, and how it went in each scenario.
type trial struct {
	changes []*tfplan.Change
	// outcome and control are those of as-planned.
	outcome, control *outcome
	// scenarios starts with as-planned.
	scenarios []Scenario
	leftOut   []string
	// doubts are what keeps us from calling the changes safe, though nothing was found.
	doubts []string
}

func (r *rehearsal) prepareControls(ctx context.Context) {
	r.controls = map[*scenario]func() (*outcome, error){}
	for _, s := range allScenarios {
		r.controls[s] = sync.OnceValues(func() (*outcome, error) {
			if s == asPlanned {
				return r.play(ctx, s, r.in.Plan.Changes, false)
			}
			usual, err := r.controls[asPlanned]()
			if err != nil || !s.canDiffer(usual) {
				return usual, err
			}
			return r.vary(ctx, s, usual)
		})
	}
}

func (r *rehearsal) tryAsPlanned(ctx context.Context, changes []*tfplan.Change) (*trial, error) {
	t := &trial{changes: changes}
	var group errgroup.Group
	group.Go(func() (err error) {
		t.control, err = r.controls[asPlanned]()
		return err
	})
	group.Go(func() (err error) {
		t.outcome, err = r.play(ctx, asPlanned, changes, true)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	t.scenarios = []Scenario{r.assess(asPlanned, t.outcome, t.control)}
	t.doubts = r.doubts(t)
	return t, nil
}

func (r *rehearsal) tryOtherScenarios(ctx context.Context, t *trial) error {
	others := slices.DeleteFunc(slices.Clone(r.scenarios), func(s *scenario) bool {
		same := !s.canDiffer(t.outcome)
		if same {
			t.leftOut = append(t.leftOut, s.name)
		}
		return same
	})
	results := make([]Scenario, len(others))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range slices.Backward(others) { // node-loss takes longest, so it starts first
		group.Go(func() error {
			outcome, err := r.vary(ctx, s, t.outcome)
			if err != nil {
				return err
			}
			control, err := r.controls[s]()
			if err == nil {
				results[i] = r.assess(s, outcome, control)
			}
			return err
		})
	}
	err := group.Wait()
	t.scenarios = append(t.scenarios, results...)
	return err
}
