package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type kubeconfigModel struct {
	ClusterID         types.String `tfsdk:"cluster_id"`
	ProjectID         types.String `tfsdk:"project_id"`
	AuthType          types.String `tfsdk:"auth_type"`
	ClusterName       types.String `tfsdk:"cluster_name"`
	ClusterAddress    types.String `tfsdk:"cluster_address"`
	CACertificate     types.String `tfsdk:"cluster_ca_certificate"`
	UserName          types.String `tfsdk:"username"`
	ClientCertificate types.String `tfsdk:"client_certificate"`
	ClientKey         types.String `tfsdk:"client_key"`
	YAML              types.String `tfsdk:"kubeconfig_yaml"`
}

const (
	aboutKubeconfig = "Credentials for a cluster's Kubernetes API. The simulator serves that API under `sim serve` and `sim exec`."
	aboutAuthType   = "Kind of credentials. The simulator has only the default, `admin_cert`."
)

var kubeconfigResults = []struct {
	name, description string
	secret            bool
}{
	{"cluster_name", "Name of the cluster.", false},
	{"cluster_address", "URL of the Kubernetes API.", false},
	{"cluster_ca_certificate", "Certificate of the cluster's authority, in PEM.", false},
	{"username", "Name of the kubeconfig's user.", false},
	{"client_certificate", "The user's certificate, in PEM.", false},
	{"client_key", "The user's private key, in PEM.", true},
	{"kubeconfig_yaml", "A whole kubeconfig file.", true},
}

func fetchKubeconfig(ctx context.Context, c *client.Client, m *kubeconfigModel) error {
	project, err := c.ProjectID(ctx, m.ProjectID.ValueString())
	if err != nil {
		return err
	}
	got, err := c.Clusters(project).Credentials(ctx, m.ClusterID.ValueString(), m.AuthType.ValueString())
	if !known(m.ProjectID) {
		m.ProjectID = types.StringValue(project)
	}
	m.ClusterName, m.ClusterAddress, m.CACertificate = types.StringValue(got.ClusterName), types.StringValue(got.ClusterAddress), types.StringValue(got.CACertificate)
	m.UserName, m.ClientCertificate = types.StringValue(got.UserName), types.StringValue(got.ClientCertificate)
	m.ClientKey, m.YAML = types.StringValue(got.ClientKey), types.StringValue(got.Kubeconfig)
	return err
}

func newKubeconfigDataSource() datasource.DataSource {
	return &dataSource[kubeconfigModel]{name: "kubeconfig", noun: "kubeconfig", read: fetchKubeconfig, schema: func() dataschema.Schema {
		attributes := map[string]dataschema.Attribute{
			"cluster_id": dataschema.StringAttribute{Required: true, MarkdownDescription: "ID of the cluster."},
			"project_id": lookup(aboutProject),
			"auth_type":  dataschema.StringAttribute{Optional: true, MarkdownDescription: aboutAuthType},
		}
		for _, r := range kubeconfigResults {
			attributes[r.name] = dataschema.StringAttribute{Computed: true, Sensitive: r.secret, MarkdownDescription: r.description}
		}
		return dataschema.Schema{MarkdownDescription: aboutKubeconfig + " The data source fetches them at every plan.", Attributes: attributes}
	}}
}

func newKubeconfigResource() resource.Resource {
	return &simple[kubeconfigModel]{
		resourceBase: resourceBase{name: "kubeconfig", schema: kubeconfigSchema}, noun: "kubeconfig",
		apply: func(ctx context.Context, w write, plan, _ *kubeconfigModel) error {
			return fetchKubeconfig(ctx, w.Client, plan)
		},
		read: func(ctx context.Context, c *client.Client, m *kubeconfigModel) error {
			// A server may issue a new certificate each time. The one in state stays while it is for the same server.
			fresh := *m
			err := fetchKubeconfig(ctx, c, &fresh)
			if !fresh.ClusterAddress.Equal(m.ClusterAddress) || !fresh.CACertificate.Equal(m.CACertificate) {
				*m = fresh
			}
			return err
		},
	}
}

func kubeconfigSchema(context.Context) schema.Schema {
	attributes := map[string]schema.Attribute{
		"cluster_id": trigger(true, "ID of the cluster.", checked("cluster ID", notEmpty)...),
		"project_id": projectIDAttribute(),
		"auth_type":  trigger(false, aboutAuthType, checkedUnlessEmpty("auth type", func(kind string) error { return api.OneOf("auth type", kind, "admin_cert", "oidc") })...),
	}
	for _, r := range kubeconfigResults {
		attributes[r.name] = schema.StringAttribute{Computed: true, Sensitive: r.secret, MarkdownDescription: r.description}
	}
	return schema.Schema{MarkdownDescription: aboutKubeconfig + " The resource keeps them in state; destroying it revokes nothing.", Attributes: attributes}
}
