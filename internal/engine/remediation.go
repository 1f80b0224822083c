package engine

import (
	"time"

	"terraform-provider-crusoe/internal/api"
)

// hardwareFault marks a NotReady node that the platform can repair. Crusoe documents the three consent modes;
// what triggers a repair, and when, is the simulator's own choice.
type hardwareFault struct {
	ActAt    time.Time `json:"act_at"`
	Proposed bool      `json:"proposed,omitempty"`
}

func (v *vm) proposed() bool {
	return v.running() && v.Broken != nil && v.Broken.Proposed && v.Drain == nil
}

func (w *World) breakHardware(p *pool, v *vm) error {
	if v.Broken != nil {
		return api.Conflict("node %s already has a hardware fault", v.name())
	}
	v.Broken = &hardwareFault{ActAt: w.Now().Add(w.duration(remediationDelay))}
	v.Node.SetReady(false, w.Now())
	w.logVM(p, v, api.EventHardwareFault, "the node is NotReady")
	return nil
}

// remediate acts on hardware faults as the pool's consent mode is now. CMK v1 has no remediation.
func (w *World) remediate(p *pool) {
	for _, v := range p.VMs {
		if !p.v2() || v.Broken == nil || v.Stopped || v.Drain != nil || !w.reached(v.Broken.ActAt) {
			continue
		}
		if p.Consent == api.ConsentAuto {
			w.startDrain(p, v, "repair: it has a hardware fault", true)
		}
		if p.Consent == api.ConsentPropose && !v.Broken.Proposed {
			w.logVM(p, v, api.EventRemediationProposed, "it has a hardware fault, and its replacement waits for approval")
		}
		v.Broken.Proposed = p.Consent == api.ConsentPropose
	}
}

func (w *World) approveRemediation(p *pool, v *vm) error {
	if !v.proposed() {
		return api.Conflict("no remediation is proposed for node %s", v.name())
	}
	w.startDrain(p, v, "repair: its replacement was approved", true)
	return nil
}
