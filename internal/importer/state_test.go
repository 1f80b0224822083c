package importer_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"golang.org/x/text/encoding/unicode"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer"
)

func priorState(t *testing.T, plan string) *tfjson.State {
	var parsed tfjson.Plan
	acctest.Must(t, json.Unmarshal(readFile(t, fleetA+"plans/"+plan), &parsed))
	return parsed.PriorState
}

func TestEveryFormOfAStateGivesTheSameWorld(t *testing.T) {
	raw := readFile(t, fleetA+"terraform.tfstate")
	shown := priorState(t, "scale-up.json")
	shown.Values.RootModule = &tfjson.StateModule{ChildModules: []*tfjson.StateModule{shown.Values.RootModule}}
	inModule, err := json.Marshal(shown)
	acctest.Must(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(raw)
	acctest.Must(t, err)
	forEach := recorded(t)
	forEach.resources[1].Instances = append(forEach.resources[1].Instances, forEach.resources[2].Instances...)
	forEach.add("aws_instance", attributes{"id": 7})

	wanted := recorded(t).imported().status()
	for name, text := range map[string][]byte{
		"terraform show, in a module": inModule,
		"a byte-order mark":           append([]byte("\uFEFF"), raw...),
		"UTF-16":                      utf16,
		"for_each, and a pool twice":  forEach.stateJSON(),
	} {
		input := recorded(t).read()
		input.State, err = importer.ReadState(name, bytes.NewReader(text))
		acctest.Must(t, err)
		want(t, name, imported(t, input).status(), wanted)
	}
}

func TestTheStateOfCrusoesProviderIsCMKV1(t *testing.T) {
	input := recorded(t).read()
	var err error
	input.State, err = importer.StateOf(priorState(t, "vendor-new-type.json"))
	acctest.Must(t, err)
	w := imported(t, input)
	want(t, "the generation", w.Result.Clusters[0].Generation, 1)
	want(t, "the pools", describePools(w.Result.Clusters[0]), recordedPools)
	want(t, "findings", len(w.status().Clusters[0].Findings), 0)
}

func TestAPlanWithNoPriorStateImportsNothing(t *testing.T) {
	state, err := importer.StateOf(nil)
	acctest.Must(t, err)
	want(t, "clusters", len(imported(t, importer.Input{State: state}).status().Clusters), 0)
}

func TestABadStateGetsItsCause(t *testing.T) {
	raw := string(readFile(t, fleetA+"terraform.tfstate"))
	for _, test := range []struct{ text, wanted string }{
		{" \n", "it is empty"},
		{raw[:len(raw)/2], "its JSON ends early: the file is cut off"},
		{
			"# crusoe_kubernetes_cluster.main:\nresource",
			"it is not valid JSON at byte 1; save the state with: terraform show -json",
		},
		{"PK\x03\x04", "it is a saved plan"},
		{string(readFile(t, fleetA+"plans/scale-up.json")), "it is a plan, not a state"},
		{string(readFile(t, fleetADump)), "it is from kubectl"},
		{`{"encrypted_data": "AAAA", "encryption_version": "v0"}`, "it is encrypted"},
		{`{"version": 3, "backend": {"type": "s3"}}`, "it only says where the state is kept"},
		{`{"version": 3}`, "its format is 3"},
		{`{"format_version": "2.0"}`, "unsupported state format version"},
		{`[]`, "it is not a Terraform state"},
		{`{}`, "it is not a Terraform state"},
		{
			strings.Replace(raw, `"instance_count": 4`, `"instance_count": "4"`, 1),
			"crusoe_kubernetes_node_pool.gpu: the value of instance_count",
		},
		{
			strings.Replace(raw, `"instance_count": 4`, `"instance_count": 1000000000`, 1),
			"crusoe_kubernetes_node_pool.gpu: instance_count must be",
		},
		{
			strings.Replace(raw, `"version": "1.34.3"`, `"version": "latest"`, 1),
			`crusoe_kubernetes_cluster.main: version "latest"`,
		},
	} {
		_, err := importer.ReadState("prod.tfstate", strings.NewReader(test.text))
		wantError(t, err, "prod.tfstate: "+test.wanted)
	}
}

func TestTheNetworkOfThePoolsIsImported(t *testing.T) {
	const network, partition = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
	in := recorded(t)
	in.gpu()["ib_partition_id"] = partition
	in.add("crusoe_vpc_network", attributes{"id": network, "name": "main", "cidr": "172.27.0.0/16"})
	in.add("crusoe_vpc_subnet", attributes{
		"id": realSubnet, "name": "nodes", "cidr": "172.27.16.0/20", "location": "us-east1-a", "network": network,
	})
	in.add("crusoe_transport_partition", attributes{"id": partition, "name": "training", "transport_network_id": network})
	w := in.imported()
	pool, err := w.NodePools("").Get(t.Context(), w.IDs[realGPUPool])
	acctest.Must(t, err)
	subnet, err := w.Subnets("").Get(t.Context(), pool.SubnetID)
	acctest.Must(t, err)
	want(t, "the subnet's network", subnet.NetworkID, w.IDs[network])
	_, err = w.Partitions("").Get(t.Context(), pool.PartitionID)
	acctest.Must(t, err)
	w.create(api.NodePoolPost{Name: "next", Type: pool.Type, SubnetID: w.IDs[realSubnet], PartitionID: w.IDs[partition]})
}

func TestAClusterThatTheStateLacksTakesAnyVersion(t *testing.T) {
	in := recorded(t)
	in.resources = in.resources[1:]
	w := in.imported()
	w.wantNotice(importer.NotModelled, "The state lacks cluster "+realCluster)
	want(t, "the cluster's ID", w.IDs[realCluster], w.Result.Clusters[0].ID)
	w.create(api.NodePoolPost{Name: "next", Type: "c1a.8x", Version: "1.36.0-cmk.1"})
}

func TestNothingSensitiveReachesTheWorld(t *testing.T) {
	const secret = "hunter2"
	in := recorded(t)
	in.dump = nil
	in.cluster()["oidc_ca_cert"], in.cluster()["apiserver_extra_args"] = secret, attributes{"token": secret}
	in.gpu()["ssh_key"], in.gpu()["requested_node_labels"] = acctest.Key+secret, attributes{"team": secret}
	in.resources[1].Instances[0].Sensitive = [][]attributes{
		{{"type": "get_attr", "value": "ssh_key"}},
		{{"type": "get_attr", "value": "requested_node_labels"}, {"type": "index", "value": attributes{"value": "team"}}},
	}
	in.add("crusoe_kubeconfig", attributes{"id": realCluster, "client_key": secret})
	w, dir := in.imported(), t.TempDir()
	acctest.Must(t, w.sim.Save(t.Context(), dir))
	files, err := os.ReadDir(dir)
	acctest.Must(t, err)
	var stored []byte
	for _, file := range files {
		stored = append(stored, readFile(t, filepath.Join(dir, file.Name()))...)
	}
	want(t, "whether the files have the pool", bytes.Contains(stored, []byte("h100-80gb-sxm-ib.8x")), true)
	want(t, "whether they have the secret", bytes.Contains(stored, []byte(secret)), false)

	in.dump = recorded(t).dump
	want(t, "the label of a new node, which its siblings show", in.imported().grow().Labels["team"], "ml")
}

func TestADumpArgumentMayNameItsCluster(t *testing.T) {
	for argument, wanted := range map[string][2]string{
		"prod=dump.json":      {"prod", "dump.json"},
		"prod=-":              {"prod", "-"},
		"dump.json":           {"", "dump.json"},
		"./env=prod/all.json": {"", "./env=prod/all.json"},
	} {
		name, file := importer.SplitDumpArgument(argument)
		want(t, argument, [2]string{name, file}, wanted)
	}
}
