package api

// VM is one machine, in a pool or on its own.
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
	Disks             []AttachedDisk     `json:"disks"`
	NetworkInterfaces []NetworkInterface `json:"network_interfaces"`
	Adapters          []TransportAdapter `json:"host_channel_adapters"`
}

func (v VM) GetState() State { return v.State }

// TransportAdapter attaches a VM to an InfiniBand or RoCE partition.
type TransportAdapter struct {
	PartitionID string `json:"transport_partition_id"`
}

// NetworkInterface connects a VM to a subnet. A request sets only the subnet and the type of the public address.
type NetworkInterface struct {
	Ref
	Type            string      `json:"interface_type"`
	NetworkID       string      `json:"network"`
	SubnetID        string      `json:"subnet"`
	MACAddress      string      `json:"mac_address"`
	ExternalDNSName string      `json:"external_dns_name"`
	IPs             []Addresses `json:"ips"`
}

// Addresses is a private address, and the public one that leads to it.
type Addresses struct {
	Private IPv4 `json:"private_ipv4"`
	Public  IPv4 `json:"public_ipv4"`
}

// IPv4 is an address. Only a public one has an ID and a type.
type IPv4 struct {
	Address string `json:"address"`
	ID      string `json:"id,omitempty"`
	Type    string `json:"type,omitempty"`
}

// Addresses returns the interface's first addresses, which are empty if it has none.
func (n NetworkInterface) Addresses() Addresses {
	if len(n.IPs) == 0 {
		return Addresses{}
	}
	return n.IPs[0]
}

// Addresses returns those of the VM's first interface.
func (v VM) Addresses() Addresses {
	if len(v.NetworkInterfaces) == 0 {
		return Addresses{}
	}
	return v.NetworkInterfaces[0].Addresses()
}

// AttachedDisk is a disk of a VM.
type AttachedDisk struct {
	ID string `json:"id"`
	DiskRole
}

// DiskAttachment asks for a disk to be attached.
type DiskAttachment struct {
	DiskID string `json:"disk_id"`
	DiskRole
}

// DiskRole says what a VM uses a disk for.
type DiskRole struct {
	AttachmentType string `json:"attachment_type"`
	Mode           string `json:"mode"`
}

// VMPost asks for a VM that belongs to no pool. It leaves out the image and the scripts, since no VM ever boots.
type VMPost struct {
	Name           string `json:"name"`
	Type           string `json:"type"`
	Location       string `json:"location"`
	SSHPublicKey   string `json:"ssh_public_key"`
	NVLinkDomainID string `json:"nvlink_domain_id,omitempty"`
	VMAttachments
}

// VMAttachments is what a request attaches to a VM. In a patch, nil keeps.
type VMAttachments struct {
	Disks             []DiskAttachment   `json:"disks,omitzero"`
	NetworkInterfaces []NetworkInterface `json:"network_interfaces,omitzero"`
	Adapters          []TransportAdapter `json:"host_channel_adapters,omitzero"`
}

// VMPatch stops or starts a VM. With ActionUpdate it changes one that belongs to no pool.
type VMPatch struct {
	Action string `json:"action"`
	Type   string `json:"type,omitempty"`
	VMAttachments
}

const (
	ActionStart  = "START"
	ActionStop   = "STOP"
	ActionUpdate = "UPDATE"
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
