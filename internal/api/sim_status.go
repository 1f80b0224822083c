package api

import "time"

// Status is the simulated world at a glance.
type Status struct {
	Now      time.Time       `json:"now"`
	Clusters []ClusterStatus `json:"clusters"`
	Due      []Due           `json:"due"`
	Limits   []Limit         `json:"limits"`
	Faults   []Fault         `json:"faults"`
}

// ClusterStatus is one cluster, down to its pods.
type ClusterStatus struct {
	Ref
	State     State            `json:"state"`
	NodePools []PoolStatus     `json:"node_pools"`
	Nodes     []NodeStatus     `json:"nodes"`
	Workloads []WorkloadStatus `json:"workloads"`
	Pods      []PodStatus      `json:"pods"`
	Findings  []Finding        `json:"findings"`
	// WorkloadFindings are about harm to pods, and Findings about nodes and pools.
	WorkloadFindings []WorkloadFinding `json:"workload_findings"`
}

// PoolStatus sums a pool up. Unlike Crusoe's API it counts Ready nodes and names issues for CMK v1 too.
type PoolStatus struct {
	Ref
	Type   string      `json:"type"`
	State  State       `json:"state"`
	Count  int         `json:"count"`
	Ready  int         `json:"ready"`
	Issues []IssueCode `json:"issues"`
	// GPUs are those of its running VMs, and GPUsInUse those that pods have requested there.
	GPUs      int `json:"gpus"`
	GPUsInUse int `json:"gpus_in_use"`
}

// WorkloadStatus says how many pods of a workload are Ready, and how many it should have.
type WorkloadStatus struct {
	ObjectRef
	Ready   int `json:"ready"`
	Desired int `json:"desired"`
}

// NodeStatus is one VM and its Node.
type NodeStatus struct {
	Name          string            `json:"name"`
	VMID          string            `json:"vm_id"`
	NodePoolID    string            `json:"node_pool_id"`
	VMState       State             `json:"vm_state"`
	Registered    bool              `json:"registered"`
	Ready         bool              `json:"ready"`
	Unschedulable bool              `json:"unschedulable"`
	Version       string            `json:"version"`
	Labels        map[string]string `json:"labels"`
	Taints        []Taint           `json:"taints"`
	CreatedAt     time.Time         `json:"created_at"`
}

// PodStatus is one pod. Status is what `kubectl get pods` prints, and Owner the workload's name.
type PodStatus struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Owner     string `json:"owner"`
	Node      string `json:"node"`
	Status    string `json:"status"`
	Message   string `json:"message,omitempty"`
}

// Finding is a problem that a pool's health issues do not show.
type Finding struct {
	Code     string   `json:"code"`
	Subjects []string `json:"subjects"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
}

// Due is something that will happen if time passes.
type Due struct {
	At      time.Time `json:"at"`
	Subject string    `json:"subject"`
	What    string    `json:"what"`
	// Endless marks a retry that keeps failing until the user changes something.
	Endless bool `json:"endless,omitempty"`
}

// Timestamp formats a time as the API does.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
