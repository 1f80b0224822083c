package engine

import (
	"cmp"

	"terraform-provider-crusoe/internal/api"
)

// CreateFirewallRule records a rule.
func (w *World) CreateFirewallRule(project string, req api.FirewallRulePost) (api.Accepted, error) {
	v := w.vpc(project)
	r := &api.FirewallRule{
		Ref: api.Ref{Name: req.Name}, NetworkID: req.NetworkID, Action: req.Action, Direction: req.Direction, State: "active",
		FirewallMatch: merge(api.FirewallMatch{SourcePorts: []string{}, DestinationPorts: []string{}}, req.FirewallMatch),
	}
	_, err := w.networkOrStandIn(project, req.NetworkID)
	if err := cmp.Or(err, checkFreeName("firewall rule", v.Rules, "", req.Name),
		invalid(cmp.Or(api.CheckFirewallAction(req.Action), api.CheckFirewallDirection(req.Direction), r.Check())),
	); err != nil {
		return api.Accepted{}, err
	}
	r.ID = w.issueID("firewall rule", project, req.Name)
	v.Rules = append(v.Rules, r)
	return instantOperation(w, project, FirewallRules, r.ID, verbCreate, r)
}

// UpdateFirewallRule changes what a rule is called and what it matches.
func (w *World) UpdateFirewallRule(project, id string, patch api.FirewallRulePatch) (api.Accepted, error) {
	r, err := ByID("firewall rule", w.FirewallRules(project), id)
	if err != nil {
		return api.Accepted{}, err
	}
	r.Name, r.FirewallMatch = cmp.Or(patch.Name, r.Name), merge(r.FirewallMatch, patch.FirewallMatch)
	nameErr := checkFreeName("firewall rule", w.FirewallRules(project), id, r.Name)
	if err := cmp.Or(nameErr, invalid(r.Check())); err != nil {
		return api.Accepted{}, err
	}
	return instantOperation(w, project, FirewallRules, id, verbUpdate, r)
}

// DeleteFirewallRule deletes a rule.
func (w *World) DeleteFirewallRule(project, id string) (api.Accepted, error) {
	v := w.vpc(project)
	r, err := ByID("firewall rule", v.Rules, id)
	if err != nil {
		return api.Accepted{}, err
	}
	v.Rules = without(v.Rules, id)
	return instantOperation(w, project, FirewallRules, id, verbDelete, r)
}

// merge applies a patch to a stored match, in the spelling that Crusoe's API stores.
func merge(stored, sent api.FirewallMatch) api.FirewallMatch {
	sent = sent.Normalize()
	return api.FirewallMatch{
		Protocols:        orKeep(sent.Protocols, stored.Protocols),
		Sources:          orKeep(sent.Sources, stored.Sources),
		SourcePorts:      orKeep(sent.SourcePorts, stored.SourcePorts),
		Destinations:     orKeep(sent.Destinations, stored.Destinations),
		DestinationPorts: orKeep(sent.DestinationPorts, stored.DestinationPorts),
	}
}

func orKeep[T any](sent, stored []T) []T {
	if sent == nil {
		return stored
	}
	return sent
}
