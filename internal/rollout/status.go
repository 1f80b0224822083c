package rollout

import (
	"context"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// statusLimit is short, since a caller that only reads can do without the answer.
const statusLimit = 10 * time.Second

// Status is what a cluster says of the runs on one of its pools.
type Status struct {
	// Pool has the pool's own count and settings, in place of any that a run has given it for a while.
	Pool api.NodePool
	// Unfinished is set if a run is under way, or ended with work left. Rolling says that it was a roll.
	Unfinished, Rolling bool
}

// ReadStatus changes nothing, and takes no lock.
func ReadStatus(ctx context.Context, c *client.Client, pool api.NodePool) (Status, error) {
	ctx = client.WithTimeout(ctx, statusLimit)
	kubernetes, err := c.Clusters(pool.ProjectID).Kubernetes(ctx, pool.ClusterID)
	if err != nil {
		return Status{Pool: pool}, err
	}
	l := newLock(kubernetes, pool.Ref)
	r, err := l.read(ctx)
	return Status{Pool: r.settled(pool), Unfinished: l.lease != nil, Rolling: r.Roll != nil}, err
}
