package engine

import (
	"slices"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// natDelay is how long a NAT gateway lags behind the update that turns it on or off. Crusoe's gateways lag too, for
// a time that is not documented.
const natDelay = 30 * time.Second

// natChange is a NAT gateway that is about to come or go.
type natChange struct {
	SubnetID string    `json:"subnet_id"`
	Enable   bool      `json:"enable,omitempty"`
	At       time.Time `json:"at"`
}

func (w *World) startNATChange(project, subnetID string, enable bool) {
	v := w.vpc(project)
	v.NATChanges = append(v.NATChanges, natChange{SubnetID: subnetID, Enable: enable, At: w.Now().Add(natDelay)})
	w.wake(kindVPC, project)
}

// stepVPC makes the NAT changes of a project whose time has come.
func (w *World) stepVPC(project string) {
	v := w.vpc(project)
	for len(v.NATChanges) > 0 && w.reached(v.NATChanges[0].At) {
		change := v.NATChanges[0]
		v.NATChanges = v.NATChanges[1:]
		if i := slices.IndexFunc(v.Subnets, func(s *api.Subnet) bool { return s.ID == change.SubnetID }); i >= 0 {
			setNAT(v.Subnets[i], change.Enable)
		}
	}
	if len(v.NATChanges) > 0 {
		w.setTimer(kindVPC, project, api.Due{At: v.NATChanges[0].At, Subject: "a subnet", What: "its NAT gateway changes"})
	}
}

func setNAT(s *api.Subnet, enabled bool) {
	s.NATGateways = []api.NATGateway{}
	if enabled {
		s.NATGateways = append(s.NATGateways, api.NATGateway{
			ID:        deriveID("nat", s.ID),
			Address:   "192.0.2.1", // from the range that RFC 5737 keeps for documentation
			AddressID: deriveID("nat address", s.ID),
		})
	}
}
