package rollout

import (
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// fullReadsPerRoll spreads the cost of reading every Node: that happens each time a twentieth of the pool has been
// taken, so before every round of a pool of up to twenty. In between, the pool's count of Ready nodes is compared with
// the snapshot, and any difference leads to a full read too.
const fullReadsPerRoll = 20

// rule returns a step if it has one to take, and otherwise nil.
type rule func() step

// next chooses the next step. It changes nothing, and reads nothing but the snapshot.
func (s *snapshot) next() step {
	chosen := firstStep(s.rules()...)
	if level := s.freshnessFor(chosen); s.freshness < level {
		return refresh{level}
	}
	return chosen
}

// rules are in order of precedence: each applies only when those before it have nothing to do. The last always has.
func (s *snapshot) rules() []rule {
	switch {
	case s.ending != nil:
		return []rule{s.fixMarks, s.giveBackSurge, s.restoreScaleDown, func() step { return exit{} }}
	case s.goal == goalRoll:
		return []rule{
			s.applyChange,
			s.releaseKeptNodes,
			s.fixMarks,
			s.inspectDrains,
			s.keepSurge,
			s.deleteDrained,
			s.evictPods,
			s.awaitNewNodes,
			s.awaitDrains,
			s.awaitWorkloads,
			s.startRound,
			succeed,
		}
	default:
		return []rule{
			s.releaseKeptNodes,
			s.fixMarks,
			s.inspectDrains,
			s.evictPods,
			s.awaitDrains,
			s.awaitWorkloads,
			s.awaitGPUsElsewhere,
			s.startRound,
			s.removeSurplus,
			succeed,
		}
	}
}

func firstStep(rules ...rule) step {
	for _, r := range rules {
		if chosen := r(); chosen != nil {
			return chosen
		}
	}
	return nil
}

func succeed() step { return finish{} }

// freshnessFor is how recent the snapshot must be for a step to rest on it.
func (s *snapshot) freshnessFor(chosen step) freshness {
	switch chosen := chosen.(type) {
	case finish:
		return allFresh
	case choose:
		if (s.takenSinceFullRead+1)*fullReadsPerRoll >= len(s.machines) {
			return allFresh
		}
		return poolFresh
	case updatePool, deleteVMs, limitSurge, exit:
		return poolFresh
	case wait:
		if chosen.nodes {
			return poolFresh
		}
	}
	return stale
}

// leaving returns the machines that the run is to empty, in the order in which it takes them.
func (s *snapshot) leaving() []*machine {
	switch {
	case s.goal == goalScaleDown && s.scalesDown():
		return s.surplusOf(s.machines)
	case s.goal == goalScaleDown:
		return nil
	case s.goal != goalRoll:
		return s.machines
	}
	outdated := sortedByRank(where(s.machines, (*machine).isOutdated), func(m *machine) int {
		switch {
		case m.broken():
			return 0
		case m.cordoned(): // it already takes no new pods
			return 1
		}
		return 2
	})
	// An autoscaler removes its own surplus. Without a record, a surplus is not a roll's doing.
	if s.pool.Autoscaling.On() || s.record.Roll == nil && !s.record.ScaleDownSuspended {
		return outdated
	}
	updated := where(s.machines, func(m *machine) bool { return !m.outdated })
	return append(outdated, s.surplusOf(updated)...)
}

// surplusOf picks the machines that are over the count, as the platform's scale-down does. Those that have been
// picked already stay picked.
func (s *snapshot) surplusOf(machines []*machine) []*machine {
	surplus := len(machines) - s.count()
	if surplus <= 0 {
		return nil
	}
	return sortedByRank(machines, func(m *machine) int {
		switch {
		case m.draining() || m.marks.cordon:
			return 0
		case m.node != nil && !m.ready && s.now.Sub(m.notReadySince) >= joinLimit:
			return 1
		case m.node == nil:
			return 2
		}
		return 3
	})[:surplus]
}

// sortedByRank returns a copy with the lowest rank first. Within a rank the order stays.
func sortedByRank(machines []*machine, rank func(*machine) int) []*machine {
	sorted := slices.Clone(machines)
	slices.SortStableFunc(sorted, func(a, b *machine) int { return rank(a) - rank(b) })
	return sorted
}

// releaseKeptNodes calls off the drain of nodes that no longer have to go, as after a version is reverted.
func (s *snapshot) releaseKeptNodes() step {
	doubtful := where(s.machines, func(m *machine) bool {
		return m.draining() && (s.goal == goalScaleDown || s.goal == goalRoll && !m.outdated)
	})
	if len(doubtful) == 0 {
		return nil
	}
	leaving := s.leaving()
	if kept := where(doubtful, func(m *machine) bool { return !slices.Contains(leaving, m) }); len(kept) > 0 {
		return choose{release: kept}
	}
	return nil
}

// startRound takes the next nodes, and those with work that cannot be moved last.
func (s *snapshot) startRound() step {
	candidates := where(s.leaving(), func(m *machine) bool { return !m.drained() })
	if len(candidates) == 0 {
		return nil
	}
	if s.goal == goalRoll && s.hasNoRoom() {
		return s.stop(NoSpareMachine, nil)
	}
	free := s.asManyAsAllowed(where(candidates, func(m *machine) bool { return !m.busy() }))
	if unknown := where(free, func(m *machine) bool { return !m.inspected }); len(unknown) > 0 {
		return inspect{unknown}
	}
	waiting := where(candidates, (*machine).waitsForWork)
	if len(free) > 0 {
		return choose{start: free, release: waiting}
	}

	// Only busy nodes are left. Any of them may have finished its work since it was looked at.
	interval := min(max(recheckWorkAfter, (s.elapsed-s.progressAt)/2), longestRecheck)
	due := where(candidates, func(m *machine) bool { return m.busy() && s.elapsed-m.inspectedAt >= interval })
	switch busy := s.asManyAsAllowed(candidates); {
	case len(due) > 0:
		return inspect{due}
	case len(waiting) > 0:
		return s.awaitWork(waiting)
	case len(busy) > 0:
		return choose{start: busy}
	}
	return s.stop(TooFewUsableNodes, where(s.machines, (*machine).broken))
}

// hasNoRoom reports whether a roll may neither add a node nor take one away.
func (s *snapshot) hasNoRoom() bool {
	return s.surgeLimit() == 0 && s.strategy.unavailable(s.count()) == 0 && len(s.machines) <= s.count()
}

// asManyAsAllowed returns the first of the candidates, as many as one round may take in place of any that are draining.
func (s *snapshot) asManyAsAllowed(candidates []*machine) []*machine {
	width, spare := s.strategy.width(s.count()), len(candidates)
	if s.goal == goalRoll {
		spare = countOf(s.machines, (*machine).healthy) - (s.count() - s.strategy.unavailable(s.count()))
	}
	var taken []*machine
	for _, m := range candidates {
		switch {
		case len(taken) == width:
			return taken
		case m.broken(): // it is down already
			taken = append(taken, m)
		case spare > 0:
			taken, spare = append(taken, m), spare-1
		}
	}
	return taken
}

func (s *snapshot) deleteDrained() step {
	if drained := where(s.machines, (*machine).drained); len(drained) > 0 {
		return deleteVMs{drained}
	}
	return nil
}

// awaitNewNodes holds a roll until every VM that it asked for is a usable node. That is what stops a bad image, or a
// machine that does not come back, from costing more than one round.
func (s *snapshot) awaitNewNodes() step {
	if s.record.Roll == nil {
		return nil
	}
	count, running, starting := s.count(), len(s.machines), s.startingNodes()
	short := running < s.pool.Count
	surgeRefused := short && s.lacksMachines() && s.pool.Count > count
	// A pool that was short of machines before the roll need only get back to what it had.
	missing := running < min(count, s.record.Roll.Running) || short && !s.lacksMachines()

	pause := wait{until: s.progressAt + nodeTimeout, nodes: true, pods: s.isEmptying(), what: "new nodes to be usable"}
	switch {
	case surgeRefused && s.elapsed >= s.progressAt+surgeTimeout:
		return limitSurge{max(0, running-count)}
	case surgeRefused:
		pause.until, pause.what = s.progressAt+surgeTimeout, "a spare machine"
	case !missing && len(starting) == 0:
		return nil
	case s.elapsed >= pause.until:
		return s.stop(NodesDidNotCome, starting)
	}
	return pause
}

// startingNodes returns the updated machines that are not usable, and are the roll's own or still within their time
// to join. One that has long been broken is not waited for: it only counts as down.
func (s *snapshot) startingNodes() []*machine {
	starting := where(s.machines, func(m *machine) bool {
		return !m.outdated && m.broken() && (s.isNew(m) || s.now.Sub(m.created) < joinLimit)
	})
	if len(starting) == 0 {
		return nil
	}
	leaving := s.leaving()
	return where(starting, func(m *machine) bool { return !slices.Contains(leaving, m) })
}

// awaitGPUsElsewhere keeps a drain from starting before a pool that was just created can take GPU pods. Such pods
// would seem to fit nowhere, and nothing but a budget would then pace the drain.
func (s *snapshot) awaitGPUsElsewhere() step {
	if len(s.startingElsewhere) == 0 || s.rounds > 0 || len(s.leaving()) == 0 {
		return nil
	}
	what := api.Plural(len(s.startingElsewhere), "new node") + " of other pools to offer GPUs"
	return wait{until: s.elapsed + gpuStartLimit, nodes: true, what: what}
}
