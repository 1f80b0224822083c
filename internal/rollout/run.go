package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// readLimit is how long a failing API is tried before the run ends. The run's own timeout may be days.
const readLimit = 10 * time.Minute

// run takes the steps that its snapshot chooses, and keeps the snapshot up to date.
type run struct {
	snapshot
	client     *client.Client
	pools      client.NodePools
	vms        client.Collection[api.VM]
	kubernetes *client.Kubernetes
	lock       *lock
	options    Options
	result     Result

	gpusPerNode int
	// deleted names the VMs that this run deleted. A pool may list them for a moment longer, and never reuses a name.
	deleted map[string]bool
	// leftBehind names the Nodes of deleted VMs that were still there when all Nodes were last read.
	leftBehind []string
	// surgeRefusal is what the platform said when it had no machine for the surge.
	surgeRefusal string
	// lastLine is the latest line of progress, and waits counts the waits since anything was done.
	lastLine string
	waits    int
}

func newRun(c *client.Client, pool api.NodePool, o Options) *run {
	return &run{
		snapshot: snapshot{pool: pool},
		client:   c,
		pools:    c.NodePools(pool.ProjectID),
		vms:      c.VMs(pool.ProjectID),
		options:  o,
		result:   Result{Pool: pool},
		deleted:  map[string]bool{},
	}
}

// reach works towards one goal, under the pool's lock, and cleans up whatever the outcome.
func (r *run) reach(ctx context.Context, g goal, change api.NodePoolPatch) error {
	r.snapshot = snapshot{goal: g, strategy: r.options.Strategy, drain: r.options.Drain, change: change, pool: r.pool}
	if err := r.connect(ctx); err != nil {
		return err
	}
	wasKilled, err := r.takeLock(ctx)
	if err != nil {
		return err
	}
	renew := func(ctx context.Context) error { return r.lock.renewIfDue(ctx, r.record) }
	ctx = client.WithHeartbeat(ctx, renewAfter, renew)

	if err = r.resume(ctx, wasKilled); err == nil {
		err = r.loop(ctx)
	}
	if err == nil && g == goalDelete {
		if err = r.deletePool(ctx); err == nil {
			return nil
		}
	}
	err = r.cleanUp(ctx, err)
	r.result.Pool = r.record.settled(r.pool)
	return err
}

func (r *run) connect(ctx context.Context) error {
	return client.Within(ctx, readLimit, func(ctx context.Context) (err error) {
		if r.pool, err = r.pools.Get(ctx, r.result.Pool.ID); err != nil {
			r.pool = r.result.Pool
			return fmt.Errorf("reading the node pool: %w", err)
		}
		if err := r.readGPUsPerNode(ctx); err != nil {
			return err
		}
		if r.kubernetes, err = r.client.Clusters(r.pool.ProjectID).Kubernetes(ctx, r.pool.ClusterID); err == nil {
			r.lock = newLock(r.kubernetes, r.pool.Ref)
			r.record, err = r.lock.read(ctx)
		}
		if err != nil {
			return fmt.Errorf("%w, so nothing was changed: %w", ErrUnreachable, err)
		}
		return nil
	})
}

// ErrUnreachable is wrapped by the error of a run that could not start.
var ErrUnreachable = errors.New("the cluster's Kubernetes API cannot be reached")

// takeLock also reports whether the lock was that of a run which never released it.
func (r *run) takeLock(ctx context.Context) (wasKilled bool, err error) {
	if r.record, err = r.lock.awaitFree(ctx, r.client, r.log); err != nil {
		return false, err
	}
	wasKilled = r.lock.holder() != ""
	return wasKilled, r.lock.save(ctx, r.record)
}

// resume reads everything, and picks up the drains that an earlier run had begun.
func (r *run) resume(ctx context.Context, wasKilled bool) error {
	if err := r.take(ctx, refresh{allFresh}); err != nil {
		return err
	}
	if err := r.checkNodesAreKnown(); err != nil {
		return err
	}
	if r.drain.Force && !wasKilled {
		r.record.Evicted = nil // the earlier run stopped for these, and force is the answer to that
	}
	if r.goal == goalRoll {
		r.startDrains(where(r.machines, func(m *machine) bool { return m.marks.cordon }))
	}
	if r.change.Empty() {
		return r.recordRoll(ctx)
	}
	return nil
}

// recordRoll notes how things stand at the start of a roll, once the pool has its new configuration.
func (r *run) recordRoll(ctx context.Context) error {
	switch roll := r.record.Roll; {
	case r.goal != goalRoll:
		return nil
	case roll != nil && roll.Template != templateOf(r.pool):
		// Pods that failed on the abandoned version must not keep the pool on it.
		roll.Template, r.record.Evicted = templateOf(r.pool), nil
	case roll == nil && slices.ContainsFunc(r.machines, (*machine).isOutdated):
		unschedulable, err := r.countUnschedulable(ctx)
		if err != nil {
			return err
		}
		r.record.Roll = &rollRecord{
			Started:       client.Now(ctx).Truncate(time.Second),
			Template:      templateOf(r.pool),
			Running:       len(r.machines),
			Unschedulable: unschedulable,
		}
	}
	return r.lock.save(ctx, r.record)
}

// loop takes steps until the outcome is known or, while cleaning up, until there are none.
func (r *run) loop(ctx context.Context) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.elapsed = client.Elapsed(ctx)
		switch chosen := r.next().(type) {
		case exit:
			return nil
		case finish:
			if chosen.stopped == nil {
				return nil
			}
			r.explain(ctx, chosen.stopped)
			return chosen.stopped
		default:
			if err := r.take(ctx, chosen); err != nil {
				return err
			}
		}
	}
}

func (r *run) take(ctx context.Context, chosen step) error {
	switch chosen := chosen.(type) {
	case refresh:
		return client.Within(ctx, readLimit, func(ctx context.Context) error { return r.refresh(ctx, chosen.level) })
	case inspect:
		return r.inspect(ctx, chosen.machines)
	case checkWorkloads:
		return r.checkWorkloads(ctx)
	case wait:
		return r.wait(ctx, chosen)
	case choose:
		return r.choose(ctx, chosen)
	case limitSurge:
		r.doWithoutSurge(chosen.to, listIssues(r.pool))
	case stopWaiting:
		r.warn("%s", r.describeUnready())
		r.record.Evicted = nil
	case mark:
		return r.mark(ctx, chosen.machines)
	case evict:
		return r.evict(ctx, chosen.machines)
	case force:
		return r.force(ctx, chosen.machines)
	case updatePool:
		return r.updatePool(ctx, chosen)
	case deleteVMs:
		return r.deleteVMs(ctx, chosen.machines)
	}
	return nil
}

func (r *run) wait(ctx context.Context, w wait) error {
	r.log("Waiting for " + w.what)
	pause := client.Wait{Round: r.waits, Limit: w.until - r.elapsed, Pods: w.pods}
	r.waits++
	r.forgetWhatMayChange()
	return r.client.Wait(ctx, pause)
}

// forgetWhatMayChange is for when time has passed. A node that only waits for a budget keeps its list of pods.
func (s *snapshot) forgetWhatMayChange() {
	s.freshness = stale
	for _, m := range s.machines {
		if m.draining() {
			m.drain.tried = false
			m.inspected = m.inspected && !slices.ContainsFunc(m.pods, func(p pod) bool { return !p.isEvictable() })
		}
	}
	for _, w := range s.record.Evicted {
		w.checked = false
	}
}

func (r *run) choose(ctx context.Context, c choose) error {
	for _, m := range c.release {
		r.log("Leaving " + m.name() + " for now")
		m.drain = nil
	}
	if len(c.start) > 0 {
		left := countOf(r.leaving(), func(m *machine) bool { return !m.drained() })
		r.log(fmt.Sprintf("Draining %s (%s left)", summarize(namesOf(c.start)), api.Plural(left, "node")))
		r.startDrains(c.start)
	}
	r.waits = 0
	return r.lock.save(ctx, r.record) // which also proves that the lock is still ours
}

func (s *snapshot) startDrains(machines []*machine) {
	for _, m := range machines {
		m.drain = &drainState{timerAt: s.elapsed, movedFrom: map[workloadRef]bool{}}
		m.pods, m.inspected = nil, false
	}
	if len(machines) > 0 {
		s.rounds++
		s.takenSinceFullRead += len(machines)
	}
}

// log reports progress, unless the line is the same as the last.
func (r *run) log(line string) {
	if r.options.Progress != nil && line != r.lastLine {
		r.options.Progress(line)
	}
	r.lastLine = line
}

func (r *run) warn(format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(format, args...))
}
