package api

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Disk is a block device or a shared volume.
type Disk struct {
	Ref
	DiskSpec
	SerialNumber string   `json:"serial_number"`
	DNSName      string   `json:"dns_name,omitempty"`
	VIPs         []string `json:"vips,omitempty"`
	// AttachedTo is always empty in the simulator.
	AttachedTo []struct{} `json:"attached_to"`
	CreatedAt  string     `json:"created_at"`
	UpdatedAt  string     `json:"updated_at"`
}

// DiskPost asks for a new disk.
type DiskPost struct {
	Name string `json:"name"`
	DiskSpec
}

// DiskSpec is what a request for a disk and the disk spell alike.
type DiskSpec struct {
	Location  string `json:"location"`
	Size      string `json:"size"`
	Type      string `json:"type,omitempty"`
	BlockSize int    `json:"block_size,omitempty"`
}

// DiskPatch grows a disk.
type DiskPatch struct {
	Size string `json:"size"`
}

const (
	PersistentSSD = "persistent-ssd"
	SharedVolume  = "shared-volume"
)

// CheckDiskType checks a disk's type.
func CheckDiskType(name string) error { return OneOf("disk type", name, PersistentSSD, SharedVolume) }

var diskSize = regexp.MustCompile(`^([1-9]\d{0,5})(gib|tib)$`)

// ParseDiskSize returns a size in GiB.
func ParseDiskSize(size string) (int, error) {
	match := diskSize.FindStringSubmatch(strings.ToLower(size))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size such as 100GiB or 1TiB", size)
	}
	n, _ := strconv.Atoi(match[1]) // it has only digits
	if match[2] == "tib" {
		n *= 1024
	}
	return n, nil
}

// Bucket is an S3 bucket. It has no ID: its routes take its name.
type Bucket struct {
	BucketPost
	ProjectID string `json:"project_id"`
	UserID    string `json:"user_id"`
	URL       string `json:"s3_url"`
	CreatedAt string `json:"created_at"`
	UpdatedAt string `json:"updated_at"`
}

func (b Bucket) Identity() Ref { return Ref{ID: b.Name, Name: b.Name} }
func (Bucket) GetState() State { return "" }

// BucketPost asks for a new bucket.
type BucketPost struct {
	Name     string `json:"name"`
	Location string `json:"location"`
	BucketSettings
}

// BucketSettings can be changed. Crusoe's PATCH has only the tags; the simulator takes the rest too, all at once,
// when Versioning is set.
type BucketSettings struct {
	Tags            map[string]string `json:"tags"`
	Versioning      string            `json:"versioning_state,omitempty"`
	ObjectLock      bool              `json:"object_lock_enabled"`
	RetentionPeriod int               `json:"retention_period,omitempty"`
	RetentionUnit   string            `json:"retention_period_unit,omitempty"`
}

const (
	VersioningEnabled  = "enabled"
	VersioningDisabled = "disabled"
)

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)

// CheckBucketName checks a bucket's name.
func CheckBucketName(name string) error {
	if !bucketName.MatchString(name) {
		return fmt.Errorf("name %q must be 3 to 63 lower-case letters, digits or '-', with no '-' at either end", name)
	}
	return nil
}

// S3Key is an organization's access key for S3.
type S3Key struct {
	S3KeyPost
	ID          string `json:"key_uuid"`
	AccessKeyID string `json:"access_key_id"`
	// SecretKey is only in the answer to the create.
	SecretKey string `json:"secret_key,omitempty"`
	Status    string `json:"status"`
	UserID    string `json:"user_id"`
	CreatedAt string `json:"created_at"`
}

// Identity has the access key ID as the name too, since an alias need not be unique.
func (k S3Key) Identity() Ref { return Ref{ID: k.AccessKeyID, Name: k.AccessKeyID} }
func (S3Key) GetState() State { return "" }

// S3KeyPost asks for a new key.
type S3KeyPost struct {
	Alias    string `json:"alias,omitempty"`
	ExpireAt string `json:"expire_at,omitempty"`
}

// CheckExpiry checks when a key expires. "" is never.
func CheckExpiry(text string) error {
	if _, err := time.Parse(time.RFC3339, text); err != nil && text != "" {
		return fmt.Errorf("%q is not an RFC 3339 time such as 2027-01-01T00:00:00Z", text)
	}
	return nil
}
