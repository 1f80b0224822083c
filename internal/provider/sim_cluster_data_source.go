package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type simClusterModel struct {
	ClusterID string       `tfsdk:"cluster_id"`
	ID        types.String `tfsdk:"id"`
	Name      types.String `tfsdk:"name"`
	Now       types.String `tfsdk:"now"`
	Nodes     []nodeRow    `tfsdk:"nodes"`
	Pods      []podRow     `tfsdk:"pods"`
	Findings  []findingRow `tfsdk:"findings"`
	Events    []eventRow   `tfsdk:"events"`
}

type nodeRow struct {
	Name          string            `tfsdk:"name"`
	VMID          string            `tfsdk:"vm_id"`
	NodePoolID    string            `tfsdk:"node_pool_id"`
	VMState       string            `tfsdk:"vm_state"`
	Registered    bool              `tfsdk:"registered"`
	Ready         bool              `tfsdk:"ready"`
	Unschedulable bool              `tfsdk:"unschedulable"`
	Version       string            `tfsdk:"version"`
	Labels        map[string]string `tfsdk:"labels"`
	Taints        []taintRow        `tfsdk:"taints"`
	CreatedAt     string            `tfsdk:"created_at"`
}

type taintRow struct {
	Key    string `tfsdk:"key"`
	Value  string `tfsdk:"value"`
	Effect string `tfsdk:"effect"`
}

type podRow struct {
	Namespace string `tfsdk:"namespace"`
	Name      string `tfsdk:"name"`
	Owner     string `tfsdk:"owner"`
	Node      string `tfsdk:"node"`
	Status    string `tfsdk:"status"`
	Message   string `tfsdk:"message"`
}

type findingRow struct {
	Code     string   `tfsdk:"code"`
	Subjects []string `tfsdk:"subjects"`
	Message  string   `tfsdk:"message"`
	Remedy   string   `tfsdk:"remedy"`
}

type eventRow struct {
	At      string `tfsdk:"at"`
	Subject string `tfsdk:"subject"`
	Reason  string `tfsdk:"reason"`
	Message string `tfsdk:"message"`
}

func newSimClusterDataSource() datasource.DataSource {
	return &dataSource[simClusterModel]{name: "sim_cluster", noun: "simulated cluster", schema: simClusterSchema, read: readSimCluster}
}

func simClusterSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Looks inside a simulated cluster: its nodes, pods, findings and timeline. Use `depends_on` to read it after the changes that it should show.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{Required: true, MarkdownDescription: "ID of the cluster to read.", Validators: checked("cluster ID", notEmpty)},
			"id":         text("ID of the cluster."),
			"name":       text("Name of the cluster."),
			"now":        text("The simulated time, in RFC 3339."),
			"nodes": rows("One row for each VM, by pool and then oldest first.", map[string]schema.Attribute{
				"name": text("Name of the VM and of its node."), "vm_id": text("ID of the VM."), "node_pool_id": text("ID of its pool."),
				"vm_state":   text("`" + string(api.StateRunning) + "` or `" + string(api.StateStopped) + "`."),
				"registered": flag("Whether Kubernetes has a Node for the VM."), "ready": flag("Whether that Node is Ready."),
				"unschedulable": flag("Whether it is cordoned."), "version": text("Its Kubernetes version."), "labels": textMap("Its labels."),
				"taints":     schema.ListNestedAttribute{Computed: true, MarkdownDescription: "Its taints.", NestedObject: taintObject()},
				"created_at": text("When the VM was created."),
			}),
			"pods": rows("Every pod.", map[string]schema.Attribute{
				"namespace": text("Its namespace."), "name": text("Its name."), "owner": text("Name of its workload."),
				"node": text("Name of its node; empty while it has none."), "status": text("What `kubectl get pods` prints, such as `Running` or `Pending`."),
				"message": text("Why it is pending or has failed."),
			}),
			"findings": rows("Troubles that a pool's health does not show, as `sim doctor` reports them.", map[string]schema.Attribute{
				"code": text("Kind of finding, such as `NODE_DRIFT`."), "subjects": texts("Names of the nodes, pools and pods concerned."),
				"message": text("What is wrong."), "remedy": text("What cures it."),
			}),
			"events": rows("The cluster's timeline, oldest first.", map[string]schema.Attribute{
				"at": text("When it happened."), "subject": text("What it happened to."), "reason": text("Kind of event, such as `JoinTimeout`."), "message": text("What happened, and why."),
			}),
		},
	}
}

func readSimCluster(ctx context.Context, c *client.Client, m *simClusterModel) error {
	status, err := c.Controls().Status(ctx, m.ClusterID)
	if err != nil {
		return err
	}
	if len(status.Clusters) != 1 {
		return errors.New("the simulator did not answer with one cluster")
	}
	cluster := status.Clusters[0]
	events, err := c.Controls().Events(ctx, cluster.ID)
	m.ID, m.Name, m.Now = types.StringValue(cluster.ID), types.StringValue(cluster.Name), types.StringValue(api.Timestamp(status.Now))
	m.Nodes = convert(cluster.Nodes, func(n api.NodeStatus) nodeRow {
		return nodeRow{
			Name: n.Name, VMID: n.VMID, NodePoolID: n.NodePoolID, VMState: string(n.VMState), Registered: n.Registered, Ready: n.Ready,
			Unschedulable: n.Unschedulable, Version: n.Version, Labels: n.Labels, CreatedAt: api.Timestamp(n.CreatedAt),
			Taints: convert(n.Taints, func(t api.Taint) taintRow { return taintRow(t) }),
		}
	})
	m.Pods = convert(cluster.Pods, func(p api.PodStatus) podRow { return podRow(p) })
	m.Findings = convert(cluster.Findings, func(f api.Finding) findingRow { return findingRow(f) })
	m.Events = convert(events, func(e api.Event) eventRow { return eventRow{api.Timestamp(e.At), e.Subject, e.Reason, e.Message} })
	return err
}

// convert never returns nil, which Terraform would show as null rather than [].
func convert[From, To any](from []From, each func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = each(item)
	}
	return to
}
