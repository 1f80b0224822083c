package api

// VM is one machine of a pool.
type VM struct {
	Ref
	ProjectID         string             `json:"project_id"`
	NodePoolID        string             `json:"instance_group_id,omitempty"`
	Type              string             `json:"type"`
	Location          string             `json:"location"`
	State             State              `json:"state"`
	NVLinkDomainID    string             `json:"nvlink_domain_id,omitempty"`
	MaintenancePolicy string             `json:"maintenance_policy"`
	CreatedAt         string             `json:"created_at"`
	UpdatedAt         string             `json:"updated_at"`
	Disks             []Ref              `json:"disks"`
	NetworkInterfaces []Ref              `json:"network_interfaces"`
	Adapters          []TransportAdapter `json:"host_channel_adapters"`
}

func (v VM) GetState() State { return v.State }

// TransportAdapter attaches a VM to an InfiniBand or RoCE partition.
type TransportAdapter struct {
	PartitionID string `json:"transport_partition_id"`
}

// VMPatch stops or starts a VM.
type VMPatch struct {
	Action string `json:"action"`
}

const (
	ActionStart = "START"
	ActionStop  = "STOP"
)

// InstanceType is a size of VM.
type InstanceType struct {
	Name        string `json:"product_name"`
	Description string `json:"description"`
	CPUCores    int    `json:"cpu_cores"`
	CPUType     string `json:"cpu_type"`
	MemoryGB    int    `json:"memory_gb"`
	MemoryType  string `json:"memory_type"`
	GPUs        int    `json:"num_gpu"`
	GPUType     string `json:"gpu_type"`
	DiskGB      int    `json:"disk_gb"`
	DiskType    string `json:"disk_type"`
}

// FindType looks a type up by name. Its error names the nearest ones.
func FindType(types []InstanceType, name string) (InstanceType, error) {
	var names []string
	for _, t := range types {
		if t.Name == name {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return InstanceType{}, Invalid("%s", Unknown("instance type", name, names))
}
