package simulator_test

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	disks   = project + "/storage/disks"
	buckets = project + "/storage/s3/buckets"
	s3Keys  = "/v1/organizations/" + foreign + "/storage/s3/keys"
)

func (w wire) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("no %s in %.2000s", part, text)
		}
	}
}

func instanceNamed(name string) string {
	return `{"name":"` + name + `","type":"c1a.4x","location":"us-east1-a","ssh_public_key":"ssh-rsa A"}`
}

func TestAnInstanceSharesCapacityAndQuotaWithPools(t *testing.T) {
	w := newWire(t)
	instance, _ := w.create(vms, instanceNamed("bastion"))
	_, pool, _ := w.shortPool() // the capacity is 1, and the pool asks for 2
	w.has(w.ok("GET", pools+"/"+pool, ""), `"instance_ids":[]`, "INSUFFICIENT_CAPACITY")
	w.refused(409, "INSUFFICIENT_CAPACITY", "POST", vms, instanceNamed("second"))
	w.ok("PATCH", vms+"/"+instance, `{"action":"UPDATE","disks":[]}`)

	w.ok("PATCH", vms+"/"+instance, `{"action":"STOP"}`)
	w.settle()
	w.has(w.ok("GET", pools+"/"+pool, ""), `"current":1`)
	w.refused(409, "INSUFFICIENT_CAPACITY", "PATCH", vms+"/"+instance, `{"action":"START"}`)
	w.ok("DELETE", vms+"/"+instance, "") // it was stopped, and so frees nothing
	w.refused(404, "does not exist", "GET", vms+"/"+instance, "")
	w.same(w.ok("GET", "/v1/capacities?product_name=c1a.4x&location=us-east1-a&location=us-west1-a", ""), `{"items":[
		{"location":"us-east1-a","type":"c1a.4x","quantity":0},{"location":"us-west1-a","type":"c1a.4x","quantity":1}]}`)

	w.ok("PUT", "/v1/sim/limit", `{"kind":"capacity","type":"c1a.4x","nodes":9}`)
	w.ok("PUT", "/v1/sim/limit", `{"kind":"quota","type":"c1a.4x","nodes":3}`)
	w.settle()
	instance, _ = w.create(vms, instanceNamed("bastion"))
	w.refused(409, "INSUFFICIENT_QUOTA", "POST", vms, instanceNamed("second"))
	w.has(w.ok("GET", project+"/quotas", ""), `c1a.4x","max":3,"used":3,"available":0`)
	w.ok("PATCH", vms+"/"+instance, `{"action":"UPDATE","type":"c1a.8x"}`)
	w.has(w.ok("GET", project+"/quotas", ""), `c1a.4x","max":3,"used":2,"available":1`)
}

func TestPagesOfVMsHaveEachNodeAndInstanceOnce(t *testing.T) {
	w := newWire(t)
	w.shortPool()
	for _, name := range []string{"a", "b"} {
		w.create(vms, strings.Replace(instanceNamed(name), "4x", "2x", 1))
	}
	var names []string
	for token := ""; len(names) < 9; {
		var page struct {
			Items []struct{ Name string }
			Next  string `json:"next_page_token"`
		}
		_ = json.Unmarshal([]byte(w.ok("GET", vms+"?limit=1&next_token="+token, "")), &page)
		if names, token = append(names, page.Items[0].Name), page.Next; token == "" {
			break
		}
	}
	w.same(`"`+strings.Join(names, " ")+`"`, `"TAG-1 a b"`)
}

func TestStoredKindsAreReturnedAndForgotten(t *testing.T) {
	w := newWire(t)
	const diskBody = `{"name":"d","location":"us-east1-a","size":"1TiB"}`
	disk, _ := w.create(disks, diskBody)
	w.has(w.ok("GET", disks+"?disk_names=d", ""), `"size":"1TiB","type":"persistent-ssd","block_size":4096`)
	w.same(w.ok("GET", disks+"?location=us-west1-a", ""), `{"items":[]}`)
	w.refused(409, "already exists", "POST", disks, diskBody)
	w.refused(400, "not a size", "POST", disks, `{"name":"e","location":"us-east1-a","size":"10"}`)
	w.refused(400, "cannot shrink", "PATCH", disks+"/"+disk, `{"size":"1023GiB"}`)
	w.has(w.ok("PATCH", disks+"/"+disk, `{"size":"1025GiB"}`), `"state":"SUCCEEDED"`, `"size":"1025GiB"`)

	w.ok("POST", buckets, `{"name":"logs","location":"us-east1-a","versioning_state":"enabled","tags":{"a":"b"}}`)
	w.has(w.ok("PATCH", buckets+"/logs", `{"tags":{"c":"d"}}`), `"tags":{"c":"d"},"versioning_state":"enabled"`)
	w.refused(400, "needs versioning", "POST", buckets, `{"name":"locked","location":"x","object_lock_enabled":true}`)

	created := w.ok("POST", s3Keys, `{"alias":"ci"}`)
	listed := w.ok("GET", s3Keys, "")
	if w.has(created, `"secret_key"`); strings.Contains(listed, "secret") {
		t.Errorf("the list shows a secret: %s", listed)
	}
	key := ownID.FindString(listed)

	for base, id := range map[string]string{disks: disk, buckets: "logs", s3Keys: key} {
		w.ok("DELETE", base+"/"+id, "")
		w.refused(404, "does not exist", "DELETE", base+"/"+id, "")
		w.same(w.ok("GET", base, ""), `{"items":[]}`)
		// On 404 Terraform would forget a real one.
		w.refused(400, foreign, "GET", base+"/"+foreign, "")
	}
}

func TestAFabricCountsFreeGPUs(t *testing.T) {
	w := newWire(t)
	w.ok("PUT", "/v1/sim/limit", `{"kind":"capacity","type":"h100-80gb-sxm-ib.8x","nodes":3}`)
	w.create(vms, strings.Replace(instanceNamed("a"), "c1a.4x", "h100-80gb-sxm-ib.8x", 1))
	w.has(w.ok("GET", project+"/networking/ib-networks", ""),
		`"location":"us-east1-a","capacities":[{"slice_type":"h100-80gb-sxm-ib.8x","quantity":16}]`,
		`"location":"us-west1-a","capacities":[{"slice_type":"h100-80gb-sxm-ib.8x","quantity":24}]`)
}

func TestTheOlderBasePathHasTheSameRoutes(t *testing.T) {
	w := newWire(t)
	_, pool, _ := w.shortPool()
	older := strings.Replace(pools, "/v1/", "/v1alpha5/", 1)
	w.ok("PATCH", older+"/"+pool, `{"count":3}`)
	if got, want := w.ok("GET", older, ""), w.ok("GET", pools, ""); got != want || !strings.Contains(got, `"count":3`) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	w.refused(404, "does not serve GET /v1alpha5/nothing", "GET", "/v1alpha5/nothing", "")
}

// Crusoe's provider 1.1.1 knows only CMK v1, where a version comes back as it was sent.
func TestCMKv1AnswersCrusoesEarlierProvider(t *testing.T) {
	w := newWire(t)
	w.ok("PUT", "/v1/sim/settings", `[{"name":"generation","value":"1"}]`)
	w.has(w.ok("GET", "/v1/users/identities", ""), `{"identity":{"id":`, `"email":`, `"role":`)
	cluster, operation := w.create(clusters, `{"name":"demo","location":"us-east1-a","version":"1.33.4-cmk.43"}`)
	w.has(w.ok("GET", clusters+"/operations/"+operation, ""), `"version":"1.33.4-cmk.43"`)
	pool, _ := w.create(pools, `{"name":"p","cluster_id":"`+cluster+`","product_name":"c1a.4x","count":2}`)
	for _, rotation := range []string{`{"strategy":"COUNT","count":1}`, `{"strategy":"PERCENTAGE","percentage":50}`} {
		w.create(pools+"/"+pool+"/rotate", rotation)
	}
}

func TestNativeRoutingNeedsAFreeRangeOfTheVPC(t *testing.T) {
	w := newWire(t)
	network, _ := w.create(networks, `{"name":"n","cidr":"10.0.0.0/8"}`)
	subnet, _ := w.create(subnets, `{"name":"s","cidr":"10.1.0.0/16","location":"l","vpc_network_id":"`+network+`"}`)
	start := `{"name":"c","location":"l","version":"1.35","subnet_id":"` + subnet + `","routing_mode":`
	for rest, message := range map[string]string{
		`"bgp"}`:    "not one of overlay, native",
		`"native"}`: "needs a cluster_cidr",
		`"native","cluster_cidr":"192.168.0.0/16"}`:                       "is not inside 10.0.0.0/8",
		`"native","cluster_cidr":"10.0.0.0/15"}`:                          "overlaps 10.1.0.0/16",
		`"native","cluster_cidr":"10.2.0.0/16","node_cidr_mask_size":15}`: "node_cidr_mask_size 15",
	} {
		w.refused(400, message, "POST", clusters, start+rest)
	}
	cluster, _ := w.create(clusters, start+`"native","cluster_cidr":"10.2.0.0/16","node_cidr_mask_size":16}`)
	w.has(w.ok("GET", clusters+"/"+cluster, ""), `"routing_mode":"native"`)
}
