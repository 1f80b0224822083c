package client

import (
	"context"
	"fmt"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// natTimeout is how long a NAT gateway may lag behind the operation that turned it on or off.
const natTimeout = 5 * time.Minute

// Subnets are a project's subnets.
type Subnets struct{ Collection[api.Subnet] }

func (c *Client) Subnets(project string) Subnets {
	return Subnets{Collection[api.Subnet]{"subnet", c, project, "networking/vpc-subnets"}}
}

// Update patches a subnet, and waits until its NAT gateway has come or gone.
func (k Subnets) Update(ctx context.Context, id string, patch api.SubnetPatch) (Changed[api.Subnet], error) {
	// The subnet cannot show whether a lost patch was applied, because its gateway lags. Sending it twice does no harm.
	changed, err := k.Collection.Update(ctx, id, patch, nil)
	if err != nil || patch.NATAction == "" {
		return changed, err
	}
	changed.Object, err = k.AwaitNAT(ctx, changed.Object, patch.NATAction == api.NATEnable)
	return changed, err
}

// AwaitNAT waits until a subnet has a NAT gateway, or has none.
func (k Subnets) AwaitNAT(ctx context.Context, subnet api.Subnet, enabled bool) (api.Subnet, error) {
	wanted := func(s api.Subnet) bool { return s.HasNAT() == enabled }
	if wanted(subnet) {
		return subnet, nil
	}
	latest, err := k.Await(WithTimeout(ctx, natTimeout), subnet.ID, wanted)
	if err != nil {
		return subnet, fmt.Errorf("waiting for the NAT gateway: %w", err)
	}
	return latest, nil
}
