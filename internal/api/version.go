package api

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// Version is a Kubernetes version as CMK spells it: 1.35, 1.35.5 or 1.35.5-cmk.22.
type Version struct {
	Major, Minor int
	// Patch and Build are -1 where the spelling leaves them out.
	Patch, Build int
}

// maxSkew is how many minor versions a node may lag its control plane.
const maxSkew = 3

// versionPattern allows any tail after the build, as Crusoe does. The tail is no part of the version, and the API
// never returns it.
var versionPattern = regexp.MustCompile(`^(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})(?:-cmk\.(\d{1,6})(?:[^\d\s]\S*)?)?)?$`)

// ParseClusterVersion accepts each of the three spellings.
func ParseClusterVersion(text string) (Version, error) {
	m := versionPattern.FindStringSubmatch(text)
	if m == nil {
		return Version{}, fmt.Errorf("version %q must look like 1.35, 1.35.5 or 1.35.5-cmk.22", text)
	}
	part := func(i int) int {
		n, err := strconv.Atoi(m[i])
		if err != nil {
			return -1
		}
		return n
	}
	return Version{part(1), part(2), part(3), part(4)}, nil
}

// ParsePoolVersion accepts only the full spelling.
func ParsePoolVersion(text string) (Version, error) {
	v, err := ParseClusterVersion(text)
	if err != nil || v.Build < 0 {
		return Version{}, fmt.Errorf(
			"node pool version %q must look like 1.34.5-cmk.3; a cluster's version, such as 1.35, is not one", text)
	}
	return v, nil
}

func (v Version) String() string {
	switch {
	case v.Patch < 0:
		return fmt.Sprintf("%d.%d", v.Major, v.Minor)
	case v.Build < 0:
		return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
	default:
		return fmt.Sprintf("%d.%d.%d-cmk.%d", v.Major, v.Minor, v.Patch, v.Build)
	}
}

// Compare orders versions, oldest first.
func (v Version) Compare(o Version) int {
	return cmp.Or(v.Major-o.Major, v.Minor-o.Minor, v.Patch-o.Patch, v.Build-o.Build)
}

// SameVersion reports whether two spellings agree in every part that both have.
func SameVersion(a, b string) bool {
	x, errX := ParseClusterVersion(a)
	y, errY := ParseClusterVersion(b)
	return a == b || errX == nil && errY == nil && x.Agrees(y)
}

// Plain drops the -cmk part.
func (v Version) Plain() Version {
	v.Build = -1
	return v
}

// Agrees reports whether the two are equal in every part that both spell out.
func (v Version) Agrees(o Version) bool {
	same := func(a, b int) bool { return a < 0 || b < 0 || a == b }
	return v.Major == o.Major && v.Minor == o.Minor && same(v.Patch, o.Patch) && same(v.Build, o.Build)
}

// CheckJoins refuses a node version that cannot join a cluster. The range is Kubernetes' own skew policy.
func (v Version) CheckJoins(cluster Version) error {
	if v.Major != cluster.Major || v.Minor > cluster.Minor || v.Minor < cluster.Minor-maxSkew {
		return fmt.Errorf("node pool version %s is not compatible with a %s cluster, which takes %d.%d to %d.%d",
			v, cluster, cluster.Major, max(0, cluster.Minor-maxSkew), cluster.Major, cluster.Minor)
	}
	return nil
}

// Versions lists the versions on offer. The API promises no order.
type Versions struct {
	Clusters  []ClusterVersion  `json:"kubernetes_cluster_versions"`
	NodePools []NodePoolVersion `json:"kubernetes_node_pool_versions"`
}

// ClusterVersion is a version on offer for control planes.
type ClusterVersion struct {
	Name string `json:"cluster_version_name"`
	VersionInfo
}

// NodePoolVersion is a version on offer for nodes.
type NodePoolVersion struct {
	Name string `json:"node_pool_version_name"`
	VersionInfo
}

// VersionInfo is what both kinds of version carry.
type VersionInfo struct {
	SupportedFeatures []string       `json:"supported_features"`
	Tags              []string       `json:"tags"`
	Details           VersionDetails `json:"version_details"`
}

// VersionDetails has Go's field names on the wire.
type VersionDetails struct {
	MajorMinorVersion string
	PatchVersion      string
	BuildVersion      string
}
