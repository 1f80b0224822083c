package engine

import (
	"fmt"

	"terraform-provider-crusoe/internal/api"
)

// batchSize is how many nodes a rotation replaces at a time. Rounding a percentage up is ours.
func batchSize(req api.Rotation, count int) (int, error) {
	switch {
	case req.Strategy == api.RotateByCount && req.Count >= 1 && req.Count <= api.MaxBatch:
		return req.Count, nil
	case req.Strategy == api.RotateByPercentage && req.Percentage >= 1 && req.Percentage <= 100:
		return min(max((count*req.Percentage+99)/100, 1), api.MaxBatch), nil
	}
	return 0, api.Invalid("a rotation needs the strategy %q with a count of 1 to %d, or %q with a percentage of 1 to 100", api.RotateByCount, api.MaxBatch, api.RotateByPercentage)
}

// RotatePool starts to replace a CMK v1 pool's outdated nodes.
func (w *World) RotatePool(project, id string, req api.Rotation) (api.Accepted, error) {
	p, err := w.idlePool(project, id, "rotated")
	if err != nil {
		return api.Accepted{}, err
	}
	if p.v2() {
		return api.Accepted{}, api.Invalid("CMK v2 pools have no rolling update, so %q cannot rotate; drain each node and delete its VM", p.Name)
	}
	batch, err := batchSize(req, p.Count)
	if err != nil {
		return api.Accepted{}, err
	}
	t := w.startPoolTask(p, verbRotate, 0)
	t.Batch, t.Keep = batch, min(p.Count, p.count((*vm).inService))
	w.logPool(p, "PoolRotating", "asked to replace %s, %d at a time", api.Plural(len(p.outdated()), "outdated node"), batch)
	return w.accepted(t.OperationID)
}

// rotate starts the next batch once the last one has been replaced. If it could not be,
// the rotation fails rather than take more nodes away; that is ours.
func (w *World) rotate(p *pool) {
	for t := p.Task; t != nil && t.Batch > 0 && t.Failure == "" && !p.waitsForVMs(); {
		outdated := p.outdated()
		if len(outdated) == 0 {
			return
		}
		if serving := p.count((*vm).inService); serving < t.Keep {
			t.Failure = fmt.Sprintf("the rotation stopped with %s left, because only %d of %d nodes have joined", api.Plural(len(outdated), "outdated node"), serving, t.Keep)
			if p.hasShortfall() {
				t.Failure += ": " + p.issues()[0].Message
			}
			return
		}
		for _, v := range outdated[:min(t.Batch, len(outdated))] {
			w.startDrain(p, v, "rotation: it is outdated", true)
		}
		w.finishDrains(p)
		w.grow(p)
	}
}

// Rotation says what a rotation has left to do.
func (w *World) Rotation(project, id string) (api.RotationStatus, error) {
	p, err := w.projectPool(project, id)
	if err != nil {
		return api.RotationStatus{}, err
	}
	return api.RotationStatus{State: p.state(), OutOfSync: vmIDs(p.outdated())}, nil
}

// CancelRotation lets the present batch finish, and starts no other.
func (w *World) CancelRotation(project, id string) (api.RotationCancelled, error) {
	p, err := w.projectPool(project, id)
	if err != nil || p.state() != api.StateRotating {
		return api.RotationCancelled{NoneInProgress: true}, err
	}
	p.Task.Batch = 0
	w.logPool(p, "RotationCancelled", "no further batch starts")
	return api.RotationCancelled{}, nil
}
