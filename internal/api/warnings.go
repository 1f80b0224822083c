package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Each function here returns the text of a warning that the provider and the command line share, or "".

// A name that is not listed gets a warning and not an error, because these lists may be older than the service's.
var (
	knownLocations = []string{
		"eu-iceland1-a", "eu-norway1-a", "us-east1-a", "us-northcentral1-a", "us-southcentral1-a", "us-west1-a",
	}
	knownAddOns = []string{
		"amd_gpu_operator", "amd_network_operator", "autoclusters", AddOnAutoscaler, "crusoe_csi",
		"nvidia_gpu_operator", "nvidia_network_operator",
	}
)

// Locations lists the locations that we know.
func Locations() []string { return slices.Clone(knownLocations) }

// LocationWarning warns of a location that we do not know.
func LocationWarning(location string) string {
	if slices.Contains(knownLocations, location) {
		return ""
	}
	return Unknown("location", location, knownLocations) + "; Crusoe refuses a location that it does not have"
}

// AddOnWarning warns of the add-ons that we do not know.
func AddOnWarning(addOns []string) string {
	var unknown []string
	for _, name := range addOns {
		if !slices.Contains(knownAddOns, name) {
			unknown = append(unknown, Unknown("add-on", name, knownAddOns))
		}
	}
	if len(unknown) == 0 {
		return ""
	}
	return strings.Join(unknown, "; ") + "; Crusoe refuses an add-on that it does not have"
}

// AutoscalerWarning warns of a pool that enables autoscaling in a cluster that lacks the add-on.
func AutoscalerWarning(autoscaling *Autoscaling, cluster Cluster) string {
	// CMK v1 refuses the setting, with an error of its own.
	if !autoscaling.On() || cluster.Generation < 2 || slices.Contains(cluster.AddOns, AddOnAutoscaler) {
		return ""
	}
	return fmt.Sprintf("autoscaling is enabled, and cluster %q does not have the add-on %s. The simulator scales the "+
		"pool all the same; on Crusoe nothing will, unless you run the Cluster Autoscaler yourself",
		cluster.Name, AddOnAutoscaler)
}

// HasFabric reports whether VMs of an instance type attach to an InfiniBand or RoCE network.
func HasFabric(instanceType string) bool {
	return strings.Contains(instanceType, "-ib.") || strings.Contains(instanceType, "-roce.")
}

// PartitionWarning warns of a type with a fabric that is given no partition. argument is how the user gives one.
func PartitionWarning(instanceType, partitionID, argument string) string {
	if partitionID != "" || !HasFabric(instanceType) {
		return ""
	}
	return fmt.Sprintf("type %s has an InfiniBand or RoCE fabric, and %s is not set; "+
		"Crusoe may refuse the pool, or leave its nodes off the fabric", instanceType, argument)
}

// LabelWarning warns of labels in Kubernetes' own namespaces. A kubelet may not set those on its Node, or sets them
// itself.
func LabelWarning(labels map[string]string) string {
	reserved := slices.DeleteFunc(slices.Sorted(maps.Keys(labels)), func(key string) bool { return !reservedLabel(key) })
	if len(reserved) == 0 {
		return ""
	}
	return fmt.Sprintf("Kubernetes reserves the label %s. On other platforms the kubelet refuses or overwrites such a "+
		"label, and nodes may never join; what Crusoe does is not documented. Use a prefix of your own",
		strings.Join(reserved, " and "))
}

func reservedLabel(key string) bool {
	prefix, _, hasPrefix := strings.Cut(key, "/")
	under := func(domain string) bool { return prefix == domain || strings.HasSuffix(prefix, "."+domain) }
	kubeletMaySet := under("node.kubernetes.io") || under("kubelet.kubernetes.io")
	return hasPrefix && (under("kubernetes.io") || under("k8s.io")) && !kubeletMaySet
}

// BudgetWarning says which disruption budgets an operation broke.
func BudgetWarning(budgets []string) string {
	if len(budgets) == 0 {
		return ""
	}
	return "a drain reached its limit of 5 minutes, and pods were deleted against the disruption budget " +
		strings.Join(budgets, " and ")
}
