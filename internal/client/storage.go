package client

import (
	"context"
	"net/http"

	"terraform-provider-crusoe/internal/api"
)

func (c *Client) Disks(project string) Collection[api.Disk] {
	return Collection[api.Disk]{"disk", c, project, "storage/disks"}
}

// Buckets takes a bucket's name wherever a collection takes an ID.
func (c *Client) Buckets(project string) Collection[api.Bucket] {
	return Collection[api.Bucket]{"bucket", c, project, "storage/s3/buckets"}
}

// S3Keys are an organization's keys. They are no Collection, since they have no name and no project.
type S3Keys struct {
	client *Client
	path   string
}

func (c *Client) S3Keys(organizationID string) S3Keys {
	return S3Keys{c, "/organizations" + objectPath(organizationID) + "/storage/s3/keys"}
}

func (k S3Keys) List(ctx context.Context) ([]api.S3Key, error) {
	return listAll[api.S3Key](ctx, k.client, k.path, nil)
}

// Get works only on a simulator. There a key that is missing from the list may be a real one, or another world's, and
// only this route tells those from one that is gone.
func (k S3Keys) Get(ctx context.Context, accessKeyID string) (api.S3Key, error) {
	return do[api.S3Key](ctx, k.client, request{method: http.MethodGet, path: k.path + objectPath(accessKeyID)})
}

// Create returns the key with its secret. It is not tried again, since the secret of a lost response cannot be had.
func (k S3Keys) Create(ctx context.Context, req api.S3KeyPost) (api.S3Key, error) {
	return do[api.S3Key](ctx, k.client, request{method: http.MethodPost, path: k.path, body: req})
}

func (k S3Keys) Delete(ctx context.Context, accessKeyID string) error {
	r := request{method: http.MethodDelete, path: k.path + objectPath(accessKeyID), repeatable: true}
	_, err := do[struct{}](ctx, k.client, r)
	return err
}
