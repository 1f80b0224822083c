package api

import "encoding/json"

// OperationState says whether an operation has ended, and how.
type OperationState string

const (
	OperationInProgress OperationState = "IN_PROGRESS"
	OperationSucceeded  OperationState = "SUCCEEDED"
	OperationFailed     OperationState = "FAILED"
)

// Accepted is the answer to a write that runs as an operation.
type Accepted struct {
	Operation *Operation `json:"operation"`
}

// Operation is a write that may still be running.
type Operation struct {
	ID          string            `json:"operation_id"`
	State       OperationState    `json:"state"`
	Metadata    OperationMetadata `json:"metadata"`
	StartedAt   string            `json:"started_at"`
	CompletedAt string            `json:"completed_at"`
	// Result is an Error after a failure, a NodePoolResult after a pool's create
	// or update, and otherwise the object itself or nothing.
	Result json.RawMessage `json:"result,omitempty"`
}

// Done reports whether the operation has ended, well or badly.
func (o Operation) Done() bool { return o.State == OperationSucceeded || o.State == OperationFailed }

// OperationMetadata identifies the object of an operation. For a VM, ID is known to be the VM's ID. For other kinds
// that is our assumption.
type OperationMetadata struct {
	ID   string `json:"id"`
	Name string `json:"operation_name,omitempty"`
}

// UnmarshalJSON ignores metadata of another shape, since the API does not promise any shape.
func (m *OperationMetadata) UnmarshalJSON(data []byte) error {
	type plain OperationMetadata
	if json.Unmarshal(data, (*plain)(m)) != nil {
		*m = OperationMetadata{}
	}
	return nil
}

// NodePoolResult is the result of a pool's create or update. Its pool lacks current and health and may be stale.
type NodePoolResult struct {
	NodePool NodePool         `json:"node_pool"`
	Details  OperationDetails `json:"details"`
}

// OperationDetails says where an operation fell short although it succeeded.
type OperationDetails struct {
	// Error says why there are fewer VMs than were asked for.
	Error         string `json:"error,omitempty"`
	NumVMsCreated int    `json:"num_vms_created"`
	// Warning is sent only by the simulator, because it is not public where Crusoe puts its warnings.
	Warning string `json:"warning,omitempty"`
	// BrokenBudgets is the simulator's addition too. It names the disruption budgets that still refused an eviction
	// when a drain reached its limit, and whose pods were deleted all the same.
	BrokenBudgets []string `json:"broken_budgets,omitempty"`
}
