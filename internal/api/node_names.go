package api

import "strings"

// providerIDPrefix is how Crusoe's cloud controller begins a Node's spec.providerID.
const providerIDPrefix = "crusoe://"

// ProviderID is the spec.providerID of a VM's Node.
func ProviderID(vmID string) string { return providerIDPrefix + vmID }

// LongNodeName is the name that many real clusters give a VM's Node. Others give it the VM's own.
func LongNodeName(vmName, location string) string {
	return vmName + "." + location + ".compute.internal"
}

// VMName returns the name of a Node's VM.
func VMName(nodeName string) string {
	name, _, _ := strings.Cut(nodeName, ".")
	return name
}

// NamesVM reports whether name is the VM's own name or the long name of its Node.
func NamesVM(name, vmName, location string) bool {
	return name == vmName || name == LongNodeName(vmName, location)
}
