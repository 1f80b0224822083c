package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// misfitPlace names the pool that comes nearest to taking some pods, or the node if that is in none.
func misfitPlace(m kube.Misfit) string {
	if pool := m.Closest.Labels[api.LabelPoolName]; pool != "" {
		return "pool " + pool
	}
	return "node " + m.Closest.Name
}

// describeMisfit names the label, taint or resource at fault.
func describeMisfit(m kube.Misfit) string {
	if m.Closest == nil {
		return "the cluster has no nodes, and no pool that adds any"
	}
	var faults []string
	for _, label := range m.Labels {
		if label.Have == "" {
			faults = append(faults, fmt.Sprintf("lacks the label %s=%s", label.Key, label.Want))
		} else {
			faults = append(faults, fmt.Sprintf("has %s=%s where the pods select %s", label.Key, label.Have, label.Want))
		}
	}
	for _, requirement := range m.Affinity {
		faults = append(faults, "does not meet the node affinity "+requirement)
	}
	for _, taint := range m.Taints {
		faults = append(faults, "has the untolerated taint "+taint.ToString())
	}
	if len(m.TooSmall) > 0 {
		faults = append(faults, "has no node that offers "+strings.Join(m.TooSmall, " and "))
	}
	switch {
	case len(faults) > 0:
	case m.IsTemplate:
		faults = append(faults, "would suit, but gets no node for them")
	case len(m.Full) > 0:
		faults = append(faults, "has no node with room for "+strings.Join(m.Full, " and "))
	case m.Closed:
		faults = append(faults, "suits, but its nodes are cordoned or NotReady")
	default:
		faults = append(faults, "has room, but not where the pods' spread, affinity or host ports allow")
	}
	if m.OlderNodesSuit {
		return misfitPlace(m) + " has no room on the nodes that suit, and a new node " + strings.Join(faults, ", and ")
	}
	return misfitPlace(m) + " " + strings.Join(faults, ", and ")
}

// misfitRemedy deals with the first fault that describeMisfit names.
func misfitRemedy(m kube.Misfit) string {
	if m.Closest == nil {
		return "Add a pool."
	}
	switch place := misfitPlace(m); {
	case len(m.TooSmall) > 0:
		return "Keep a pool whose type offers " + strings.Join(m.TooSmall, " and ") + ", or request less."
	case len(m.Labels) > 0:
		return labelRemedy(m, place)
	case len(m.Affinity) > 0:
		return "Change the pods' node affinity so that " + place + " meets it, or keep a pool that does."
	case len(m.Taints) > 0:
		taint := m.Taints[0]
		return fmt.Sprintf("Keep the taint off %s, or give the pods the toleration {key: %s, operator: Exists, effect: %s}.",
			place, taint.Key, taint.Effect)
	case m.Closed && !m.IsTemplate && len(m.Full) == 0:
		return "Bring its nodes back into service, such as with: kubectl uncordon " + shellescape.Quote(m.Closest.Name)
	default:
		return "Give " + place + " more nodes, or run fewer pods there."
	}
}

func labelRemedy(m kube.Misfit, place string) string {
	label := m.Labels[0]
	keep := fmt.Sprintf("Keep the label %s=%s on %s", label.Key, label.Want, place)
	if strings.HasPrefix(label.Key, api.PlatformPrefix) {
		keep = fmt.Sprintf("Keep a pool with %s=%s", label.Key, label.Want)
	}
	patchable := slices.Contains([]string{kube.KindDeployment, kube.KindStatefulSet, kube.KindDaemonSet}, m.Owner.Kind)
	switch {
	case label.Have == "":
		return keep + ", or change the pods' nodeSelector."
	case !patchable:
		return fmt.Sprintf("%s, or change the pods' nodeSelector to %s=%s.", keep, label.Key, label.Have)
	}
	selector, _ := json.Marshal(map[string]string{label.Key: label.Have}) // strings always encode
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"nodeSelector":%s}}}}`, selector)
	command := []string{
		"kubectl", "patch", strings.ToLower(m.Owner.Kind), m.Owner.Name, "-n", m.Owner.Namespace, "-p", patch,
	}
	return keep + ", or select the new value: " + shellescape.QuoteCommand(command)
}
