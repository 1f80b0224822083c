package api

// User is the response to GET /users/identities.
type User struct {
	Identity UserIdentity `json:"identity"`
}

// UserIdentity is the owner of the keys that signed a request.
type UserIdentity struct {
	Ref
	Email string `json:"email"`
	Role  string `json:"role"`
}

// TypeCapacity says how many more VMs of a type a location can run.
type TypeCapacity struct {
	Location string `json:"location"`
	Type     string `json:"type"`
	Quantity int    `json:"quantity"`
}

// ProjectQuotas is the answer to listing a project's quotas.
type ProjectQuotas struct {
	Quotas []ProjectQuota `json:"quotas"`
}

// ProjectQuota is a project's limit on one resource. The simulator has one for each instance type, counted in VMs.
type ProjectQuota struct {
	Name        string `json:"programmatic_name"`
	Description string `json:"description"`
	Max         int    `json:"max"`
	Used        int    `json:"used"`
	Available   int    `json:"available"`
}

// Fabric is an InfiniBand or RoCE network. Crusoe also calls it a transport network.
type Fabric struct {
	Ref
	Location   string           `json:"location"`
	Capacities []FabricCapacity `json:"capacities"`
}

// FabricCapacity is the number of free GPUs of an instance type.
type FabricCapacity struct {
	Type string `json:"slice_type"`
	GPUs int    `json:"quantity"`
}
