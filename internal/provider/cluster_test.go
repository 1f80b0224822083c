package provider_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
)

func TestAccClusterArguments(t *testing.T) {
	r := newRig(t)
	step := func(action plancheck.ResourceActionType, holds func(api.Cluster) bool, pairs ...string) {
		r.cluster = r.cluster.With(pairs...)
		r.applyTo(clusterAddress, action, nil, func(s *terraform.State) error {
			attributes := s.RootModule().Resources[clusterAddress].Primary.Attributes
			c, err := r.Clusters(attributes["project_id"]).Get(context.Background(), attributes["id"])
			if err == nil && !holds(c) {
				err = fmt.Errorf("after %q the engine has %+v", pairs, c)
			}
			return err
		})
	}
	is135 := func(c api.Cluster) bool { return c.Version == "1.35.5" }
	step(create, is135)
	refuse := func(version string) {
		r.add(
			resource.TestStep{
				Config:      r.header + r.cluster.With("version", version).As(clusterAddress),
				PlanOnly:    true,
				ExpectError: words("Cluster version cannot be changed"),
			},
		)
	}
	refuse(`"1.36"`)
	refuse(`"1.35.9"`)
	step(update, is135, "version", `"1.35.5-cmk.22"`)
	step(update, func(c api.Cluster) bool { return c.APIServer["a"] == "1" }, "apiserver_extra_args", `{ a = "1" }`)
	step(
		update,
		func(c api.Cluster) bool { return c.Scheduler["b"] == "2" && len(c.APIServer) == 0 },
		"scheduler_extra_args",
		`{ b = "2" }`,
		"apiserver_extra_args",
		"",
	)
	step(
		update,
		func(c api.Cluster) bool { return c.ControllerManager["c"] == "3" && c.Scheduler["b"] == "2" },
		"controller_manager_extra_args",
		`{ c = "3" }`,
	)

	step(
		replace,
		func(c api.Cluster) bool { return c.Name == "next" && c.Version == "1.34.5" },
		"name",
		`"next"`,
		"version",
		`"1.34"`,
	)
	step(replace, func(c api.Cluster) bool { return c.Location == "eu-iceland1-a" }, "location", `"eu-iceland1-a"`)
	step(replace, func(c api.Cluster) bool { return c.SubnetID == someID }, "subnet_id", quoted(someID))
	step(replace, func(c api.Cluster) bool { return c.ProjectID == someID }, "project_id", quoted(someID))
	step(replace, func(c api.Cluster) bool { return c.ClusterCIDR == "10.1.0.0/16" }, "cluster_cidr", `"10.1.0.0/16"`)
	step(
		replace,
		func(c api.Cluster) bool { return c.ServiceCIDR == "10.2.0.0/16" },
		"service_cluster_ip_range",
		`"10.2.0.0/16"`,
	)
	step(replace, func(c api.Cluster) bool { return c.NodeCIDRMaskSize == 25 }, "node_cidr_mask_size", "25")
	step(replace, func(c api.Cluster) bool { return len(c.AddOns) == 1 }, "add_ons", `["crusoe_csi"]`)
	step(replace, func(c api.Cluster) bool { return c.Private }, "private", "true")
	var want api.OIDC
	for name, field := range map[string]*string{
		"oidc_issuer_url": &want.IssuerURL, "oidc_client_id": &want.ClientID, "oidc_username_claim": &want.UsernameClaim,
		"oidc_username_prefix": &want.UsernamePrefix, "oidc_groups_claim": &want.GroupsClaim, "oidc_ca_cert": &want.CACert,
	} {
		*field = name
		soFar := want
		step(replace, func(c api.Cluster) bool { return c.Auth.OIDC == soFar }, name, quoted(name))
	}
	r.run()
}

func TestAccNetworkResources(t *testing.T) {
	r := newRig(t)
	const networkAddress, subnetAddress, ruleAddress, partitionAddress = "crusoe_vpc_network.test", "crusoe_vpc_subnet.test", "crusoe_vpc_firewall_rule.test", "crusoe_ib_partition.test"
	blocks := map[string]block{
		networkAddress: {"name": `"n"`, "cidr": `"10.0.0.0/8"`},
		subnetAddress: {
			"name":     `"s"`,
			"cidr":     `"10.1.0.0/16"`,
			"location": `"us-east1-a"`,
			"network":  networkAddress + ".id",
		},
		partitionAddress: {"name": `"p"`, "ib_network_id": quoted(someID)},
		ruleAddress: {
			"name":              `"r"`,
			"network":           networkAddress + ".id",
			"action":            `"allow"`,
			"direction":         `"ingress"`,
			"protocols":         `"TCP, udp"`,
			"source":            `"192.0.2.7,0.0.0.0/0"`,
			"source_ports":      `"*"`,
			"destination":       subnetAddress + ".id",
			"destination_ports": `"22,80-90"`,
		},
	}
	step := func(address string, action plancheck.ResourceActionType, pairs []string, checks ...resource.TestCheckFunc) {
		blocks[address], r.extra = blocks[address].With(pairs...), ""
		for address, b := range blocks {
			r.extra += b.As(address)
		}
		r.applyTo(address, action, nil, checks...)
	}
	step(ruleAddress, create, nil, attr(ruleAddress, "source_ports", "*"))
	for address := range blocks {
		r.add(resource.TestStep{ResourceName: address, ImportState: true, ImportStateKind: resource.ImportBlockWithID})
	}
	step(networkAddress, update, []string{"name", `"renamed"`}, attr(networkAddress, "subnets.#", "1"))
	step(subnetAddress, update, []string{"nat_gateway_enabled", "true"}, attr(subnetAddress, "nat_gateways.#", "1"))
	step(
		subnetAddress,
		update,
		[]string{"nat_gateway_enabled", "", "name", `"renamed"`},
		attr(subnetAddress, "nat_gateways.#", "0"),
	)
	step(ruleAddress, update, []string{"destination_ports", `"443"`})
	step(ruleAddress, replace, []string{"action", `"deny"`})
	step(subnetAddress, replace, []string{"cidr", `"10.2.0.0/16"`})
	step(partitionAddress, replace, []string{"name", `"renamed"`})
	r.run()
}

func TestAccSimulatorControls(t *testing.T) {
	r := newRig(t)
	const fault, settings, workload, event, view = "crusoe_sim_fault.test", "crusoe_sim_settings.test", "crusoe_sim_workload.test", "crusoe_sim_event.test", "data.crusoe_sim_cluster.test"
	pod := func(name string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: c, image: i}]}}\n---\n"
	}
	manifest := func(text string) string {
		return block{"cluster_id": poolAddress + ".cluster_id", "manifest": quoted(text)}.As(workload) +
			"data \"crusoe_sim_cluster\" \"test\" {\ncluster_id = " + clusterAddress + ".id\ndepends_on = [" + workload + "]\n}\n"
	}
	joinTime := func(want string) resource.TestCheckFunc {
		return func(*terraform.State) error {
			all, err := r.Controls().Settings(context.Background())
			if err == nil && all[1] != (api.Setting{Name: "join_time", Value: want}) {
				err = fmt.Errorf("the settings are %v", all)
			}
			return err
		}
	}

	r.extra = block{"kind": `"join_failure"`, "times": "1"}.As(fault) + block{"join_time": `"90s"`}.As(settings)
	r.apply(
		create,
		pool.With("depends_on", "["+fault+", "+settings+"]"),
		joinTime("1m30s"),
		attr(poolAddress, "current", "1", "health.issues.0.code", "INTERNAL_ERROR"),
	)
	r.applyTo(fault, create, pool).PreConfig = func() { acctest.Must(t, r.Controls().ClearFaults(context.Background(), "")) }

	r.extra = manifest(pod("a") + pod("b"))
	r.applyTo(
		workload,
		create,
		pool,
		joinTime("5m"),
		attr(view, "pods.#", "2", "pods.0.status", "Running", "nodes.#", "2", "events.0.reason", "ClusterCreating"),
	)
	r.extra = manifest(pod("b"))
	r.applyTo(workload, update, pool, attr(view, "pods.#", "1", "pods.0.name", "b"))
	r.applyTo(workload, update, pool, attr(view, "pods.#", "1")).PreConfig = func() {
		_, err := r.Controls().DeleteObjects(
			context.Background(),
			"demo",
			[]api.ObjectRef{{Kind: "Pod", Namespace: "default", Name: "b"}},
		)
		acctest.Must(t, err)
	}
	r.extra = manifest("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containerz: []}}")
	r.refuse(pool, "containerz")
	r.extra = block{"kind": `"stop_vn"`}.As(event)
	r.refuse(pool, "the nearest: stop_vm")

	stop := block{"kind": `"stop_vm"`, "node_pool_id": poolAddress + ".id", "advance": `"5m"`}
	r.extra = stop.As(event)
	r.applyTo(event, create, pool, engineHas(r, vms, 3))
	r.extra = stop.With("triggers", "{ again = 1 }").As(event)
	r.applyTo(event, replace, pool, engineHas(r, vms, 4))
	r.run()
}
