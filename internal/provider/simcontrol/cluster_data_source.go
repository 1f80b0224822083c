package simcontrol

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
)

type clusterModel struct {
	ClusterID string       `tfsdk:"cluster_id"`
	ID        types.String `tfsdk:"id"`
	Name      types.String `tfsdk:"name"`
	Now       types.String `tfsdk:"now"`
	Nodes     []nodeRow    `tfsdk:"nodes"`
	Pods      []podRow     `tfsdk:"pods"`
	Findings  []findingRow `tfsdk:"findings"`
	Events    []eventRow   `tfsdk:"events"`

	Since            types.String         `tfsdk:"since"`
	Workloads        []workloadRow        `tfsdk:"workloads"`
	WorkloadFindings []workloadFindingRow `tfsdk:"workload_findings"`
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

type clusterDataSource struct {
	*managed.DataSource[clusterModel]
}

// NewClusterDataSource returns data.crusoe_sim_cluster.
func NewClusterDataSource() datasource.DataSource {
	return clusterDataSource{managed.NewDataSource(managed.DataSourceKind[clusterModel]{
		TypeName: "crusoe_sim_cluster",
		Noun:     "simulated cluster",
		Schema:   clusterSchema,
		Read:     readCluster,
	})}
}

type columns = map[string]schema.Attribute

func clusterSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Looks inside a simulated cluster: its nodes, workloads, pods, findings and timeline. " +
			"Use `depends_on` to read it after the changes that it should show.",
		Attributes: map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{
				MarkdownDescription: "ID of the cluster to read.",
				Required:            true,
				Validators:          validate.NotEmpty("cluster ID"),
			},
			"since": schema.StringAttribute{
				MarkdownDescription: "Limits the history in `workloads` to what happened from this time on, " +
					"such as the `now` of an earlier read. By default it goes back to each workload's start.",
				Optional: true,
			},
			"workloads":         workloadsAttribute(),
			"workload_findings": workloadFindingsAttribute(),
			"id":                attribute.String("ID of the cluster."),
			"name":              attribute.String("Name of the cluster."),
			"now":               attribute.String("The simulated time, in RFC 3339."),
			"nodes": attribute.Objects("One row for each VM, by pool and then oldest first.", columns{
				"name":          attribute.String("Name of the VM and of its node."),
				"vm_id":         attribute.String("ID of the VM."),
				"node_pool_id":  attribute.String("ID of its pool."),
				"vm_state":      attribute.String("`" + string(api.StateRunning) + "` or `" + string(api.StateStopped) + "`."),
				"registered":    attribute.Bool("Whether Kubernetes has a Node for the VM."),
				"ready":         attribute.Bool("Whether that Node is Ready."),
				"unschedulable": attribute.Bool("Whether it is cordoned."),
				"version":       attribute.String("Its Kubernetes version."),
				"labels":        attribute.StringMap("Its labels."),
				"taints":        attribute.Objects("Its taints.", attribute.Taint()),
				"created_at":    attribute.String("When the VM was created."),
			}),
			"pods": attribute.Objects("Every pod.", columns{
				"namespace": attribute.String("Its namespace."),
				"name":      attribute.String("Its name."),
				"owner":     attribute.String("Name of its workload."),
				"node":      attribute.String("Name of its node; empty while it has none."),
				"status":    attribute.String("What `kubectl get pods` prints, such as `Running` or `Pending`."),
				"message":   attribute.String("Why it is pending or has failed."),
			}),
			"findings": attribute.Objects(
				"Problems that a pool's health does not show, as `crusoe sim doctor` reports them.", columns{
					"code":     attribute.String("Kind of finding, such as `NODE_DRIFT`."),
					"subjects": attribute.Strings("Names of the nodes, pools and pods concerned."),
					"message":  attribute.String("What is wrong."),
					"remedy":   attribute.String("How to fix it."),
				}),
			"events": attribute.Objects("The cluster's timeline, oldest first.", columns{
				"at":      attribute.String("When it happened."),
				"subject": attribute.String("What it happened to."),
				"reason":  attribute.String("Kind of event, such as `JoinTimeout`."),
				"message": attribute.String("What happened, and why."),
			}),
		},
	}
}

func readCluster(ctx context.Context, c *client.Client, m *clusterModel) error {
	status, err := c.Controls().Status(ctx, m.ClusterID)
	if err != nil {
		return err
	}
	if len(status.Clusters) != 1 {
		return errors.New("the simulator did not answer with one cluster")
	}
	cluster := status.Clusters[0]
	history, err := c.Controls().History(ctx, cluster.ID, m.Since.ValueString())
	if err != nil {
		return err
	}
	events, err := c.Controls().Events(ctx, cluster.ID)

	m.ID = types.StringValue(cluster.ID)
	m.Name = types.StringValue(cluster.Name)
	m.Now = types.StringValue(api.Timestamp(status.Now))
	m.Nodes = tfvalue.Map(cluster.Nodes, newNodeRow)
	m.Pods = tfvalue.Map(cluster.Pods, func(p api.PodStatus) podRow { return podRow(p) })
	m.Findings = tfvalue.Map(cluster.Findings, func(f api.Finding) findingRow { return findingRow(f) })
	m.Workloads = tfvalue.Map(history.Workloads, newWorkloadRow)
	m.WorkloadFindings = tfvalue.Map(cluster.WorkloadFindings, newWorkloadFindingRow)
	m.Events = tfvalue.Map(events, func(e api.Event) eventRow {
		return eventRow{At: api.Timestamp(e.At), Subject: e.Subject, Reason: e.Reason, Message: e.Message}
	})
	return err
}

// Read encodes the nodes and pods itself. There may be 5,000 and 150,000, and the framework's reflection takes seconds
// over that many.
func (d clusterDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	m, ok := d.ReadModel(ctx, req, &resp.Diagnostics)
	if !ok {
		return
	}
	nodes, pods := m.Nodes, m.Pods
	m.Nodes, m.Pods = nil, nil
	if resp.Diagnostics.Append(resp.State.Set(ctx, m)...); resp.Diagnostics.HasError() {
		return
	}
	values := tfvalue.Attributes(resp.State.Raw)
	values["nodes"] = encodeRows(values["nodes"].Type(), nodes)
	values["pods"] = encodeRows(values["pods"].Type(), pods)
	resp.State.Raw = tftypes.NewValue(resp.State.Raw.Type(), values)
}
