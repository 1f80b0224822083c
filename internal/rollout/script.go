package rollout

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"al.essio.dev/pkg/shellescape"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

//go:embed script.sh.tmpl
var scriptTemplate string

// RollScript changes nothing, and returns the steps of a roll as a shell script of Crusoe's commands and kubectl.
// They are those that Roll would take if machines are to be had and nothing else happens meanwhile.
func RollScript(ctx context.Context, c *client.Client, pool api.NodePool, o Options) (string, error) {
	if err := checkCanRoll(pool, api.NodePoolPatch{}, o.Strategy); err != nil {
		return "", err
	}
	return newRun(c, pool, o).script(ctx, goalRoll)
}

// DrainScript is RollScript for Drain.
func DrainScript(ctx context.Context, c *client.Client, pool api.NodePool, o Options) (string, error) {
	return newRun(c, pool, o).script(ctx, goalDrain)
}

// script is what script.sh.tmpl is filled in with.
type script struct {
	Pool api.NodePool
	// LockedBy is the holder of the pool's lock, if there is one.
	LockedBy    string
	Rolls       bool
	Force       bool
	Autoscaled  bool
	GPUs        int
	GPUResource string
	// DrainSeconds and NodeSeconds are timeouts.
	DrainSeconds, NodeSeconds int
	OutdatedTaint             string
	Workloads                 []*workload
	Steps                     []string
}

func (s *script) add(words ...string) { s.Steps = append(s.Steps, shellescape.QuoteCommand(words)) }

func (s *script) crusoe(words ...string) {
	s.Steps = append(s.Steps, "crusoe "+shellescape.QuoteCommand(words)+` --project-id "$project"`)
}

func (r *run) script(ctx context.Context, g goal) (string, error) {
	r.goal, r.strategy, r.drain = g, r.options.Strategy, r.options.Drain
	if err := r.connect(ctx); err != nil {
		return "", err
	}
	if err := r.observeEverything(ctx); err != nil {
		return "", err
	}
	s := &script{
		Pool:          r.pool,
		LockedBy:      r.lock.holder(),
		Rolls:         g == goalRoll,
		Force:         r.drain.Force,
		Autoscaled:    g == goalRoll && r.pool.Autoscaling.On(),
		GPUs:          r.gpusPerNode,
		GPUResource:   r.gpuResource(),
		DrainSeconds:  int(r.drain.Timeout / time.Second),
		NodeSeconds:   int(nodeTimeout / time.Second),
		OutdatedTaint: outdatedTaint.Key,
		Workloads:     r.record.Evicted,
	}
	if stopped := r.foresee(s); stopped != nil {
		r.explain(ctx, stopped)
		return "", stopped
	}
	if g == goalRoll && r.lock.lease != nil {
		s.add("kubectl", "delete", "lease", r.lock.name(), "--namespace", r.lock.lease.Namespace, "--ignore-not-found")
	}

	var text strings.Builder
	functions := template.FuncMap{"quote": shellescape.Quote, "comment": api.PrintableLine, "lower": strings.ToLower}
	err := template.Must(template.New("").Funcs(functions).Parse(scriptTemplate)).Execute(&text, s)
	return text.String(), err
}

// observeEverything reads the pods of every node that is to go, and how many Ready pods their workloads have.
func (r *run) observeEverything(ctx context.Context) error {
	if err := r.take(ctx, refresh{allFresh}); err != nil {
		return err
	}
	if err := r.checkNodesAreKnown(); err != nil {
		return err
	}
	if r.goal == goalRoll && r.record.Roll == nil && slices.ContainsFunc(r.machines, (*machine).isOutdated) {
		r.record.Roll = &rollRecord{Started: r.now}
	}
	if err := r.inspect(ctx, r.leaving()); err != nil {
		return err
	}
	return r.addWorkloads(ctx, podsOf(r.leaving(), pod.isEvictable))
}

func (s *snapshot) gpuResource() string {
	amd := slices.ContainsFunc(s.machines, func(m *machine) bool {
		return m.node != nil && !m.node.Status.Allocatable.Name("amd.com/gpu", "").IsZero()
	})
	if amd {
		return `amd\.com/gpu`
	}
	return `nvidia\.com/gpu`
}

// foresee writes down the steps that the rules choose, in a snapshot where each one succeeds at once. The rules that
// only observe or wait are left out, since the script has functions for that.
func (s *snapshot) foresee(out *script) *StoppedError {
	s.pool.State = api.StateRunning
	for _, m := range where(s.leaving(), func(m *machine) bool { return m.node != nil }) {
		if s.goal != goalRoll {
			out.add("kubectl", "cordon", m.name())
		} else {
			out.add("kubectl", "taint", "node", m.name(), outdatedTaint.ToString(), "--overwrite")
		}
	}
	for roundIsOpen := false; ; {
		if s.goal == goalRoll && s.foreseePoolStep(out) {
			continue
		}
		// The nodes of a round are drained one after another, and each VM is deleted as soon as it can be.
		if i := slices.IndexFunc(s.machines, func(m *machine) bool { return m.draining() && !m.empty() }); i >= 0 {
			foreseeDrain(out, s.machines[i])
			continue
		}
		if s.goal == goalRoll {
			s.foreseeNewNodes(out)
		}
		if roundIsOpen && len(out.Workloads) > 0 {
			out.add("await_workloads")
		}
		switch chosen := firstStep(s.startRound, succeed).(type) {
		case inspect: // the new nodes of a surplus, or the time for looking at busy nodes again
			for _, m := range chosen.machines {
				m.inspected, m.inspectedAt = true, s.elapsed
			}
		case choose:
			s.foreseeRound(out, chosen.start)
			roundIsOpen = true
		case finish:
			if chosen.stopped == nil && s.goal == goalRoll && s.restoreScaleDown() != nil {
				out.crusoe("kubernetes", "nodepools", "update", s.pool.ID, "--allow-scale-down=true")
			}
			return chosen.stopped
		}
	}
}

// foreseePoolStep reports whether there was a count to set or a VM to delete.
func (s *snapshot) foreseePoolStep(out *script) bool {
	switch chosen := firstStep(s.keepSurge, s.deleteDrained).(type) {
	case updatePool:
		words := []string{"kubernetes", "nodepools", "update", s.pool.ID, "--count", strconv.Itoa(*chosen.patch.Count)}
		if chosen.suspendsScaleDown {
			words, s.record.ScaleDownSuspended = append(words, "--allow-scale-down=false"), true
		}
		out.crusoe(words...)
		s.pool.Count, s.pool.UpdateSettings = *chosen.patch.Count, cmp.Or(chosen.patch.UpdateSettings, s.pool.UpdateSettings)
		s.record.Size, s.record.Previous = size{s.pool.Count, chosen.surge}, nil
	case deleteVMs:
		for _, m := range chosen.machines {
			out.crusoe("compute", "vms", "delete", m.vm.Name, "-y")
			if m.node != nil {
				out.add("kubectl", "delete", "node", m.name(), "--ignore-not-found")
			}
		}
		s.machines = where(s.machines, func(m *machine) bool { return !m.drained() })
	default:
		return false
	}
	return true
}

func foreseeDrain(out *script, m *machine) {
	if m.ready {
		out.add("drain", m.name())
	} else { // no kubelet is there to say that its pods have ended
		out.add("drain", m.name(), "--skip-wait-for-delete-timeout=1")
	}
	m.pods = nil
}

func (s *snapshot) foreseeNewNodes(out *script) {
	starting := s.startingNodes()
	for _, m := range starting {
		m.ready, m.offersGPUs, m.withheld = true, true, false
	}
	added := s.pool.Count - len(s.machines)
	for range added {
		s.machines = append(s.machines, &machine{created: s.now, ready: true, offersGPUs: true})
	}
	if added > 0 || len(starting) > 0 {
		updated := countOf(s.machines, func(m *machine) bool { return !m.outdated && m.healthy() })
		out.add("await_updated_nodes", strconv.Itoa(updated))
	}
}

func (s *snapshot) foreseeRound(out *script, machines []*machine) {
	s.startDrains(machines)
	out.Steps = append(out.Steps, "", fmt.Sprintf("# Round %d", s.rounds))
	for _, m := range machines {
		m.inspected, m.pods = true, nil
		if m.node == nil {
			continue
		}
		m.pods = []pod{{}} // it is drained even if it has no pod now
		if s.goal == goalRoll && len(machines) > 1 {
			out.add("kubectl", "cordon", m.name())
		}
	}
}
