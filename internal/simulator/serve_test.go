package simulator_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/simulator"
)

func (w wire) serve(options simulator.ServeOptions) *simulator.Server {
	ctx, stop := context.WithCancel(w.Context())
	server, err := w.Listen(ctx, options)
	if err != nil {
		w.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- server.Serve(ctx) }()
	w.Cleanup(func() {
		if stop(); <-done != nil {
			w.Error("the server did not stop cleanly")
		}
	})
	return server
}

func fetch(t *testing.T, c *http.Client, r *http.Request) (int, string) {
	resp, err := c.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

func TestOnlyAFreshSignatureIsServed(t *testing.T) {
	w := newWire(t)
	server := w.serve(simulator.ServeOptions{})
	own, _ := api.ParseKey(server.AccessKeyID, server.SecretKey)
	other, _ := api.ParseKey(server.AccessKeyID, "b3RoZXI")
	for _, c := range []struct {
		sign func(*http.Request)
		want string
	}{
		{func(*http.Request) {}, `{"code":"401","message":"the request is not signed`},
		{func(r *http.Request) { other.Sign(r, time.Now()) }, `{"code":"401","message":"the signature does not match`},
		{
			func(r *http.Request) { own.Sign(r, time.Now().Add(-time.Hour)) },
			`{"code":"401","message":"the signature is stale`,
		},
		{func(r *http.Request) { own.Sign(r, time.Now()) }, `{"operation":`}, // so none of the above took the name
	} {
		r, _ := http.NewRequest(
			http.MethodPost,
			server.Endpoint+strings.TrimPrefix(clusters, "/v1"),
			strings.NewReader(`{"name":"demo","location":"l","version":"1.35"}`),
		)
		c.sign(r)
		if _, text := fetch(t, http.DefaultClient, r); !strings.HasPrefix(text, c.want) {
			t.Errorf("got %s, want %s", text, c.want)
		}
	}
	if info, err := os.Stat(
		w.Dir() + "/keys.json",
	); err != nil ||
		runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the keys' file: %v, %v", info, err)
	}
}

func TestServingIsForLoopbackOnly(t *testing.T) {
	for _, options := range []simulator.ServeOptions{{Listen: ":0"}, {Listen: "0.0.0.0:0"}, {KubeListen: "[::]:0"}} {
		if _, err := newWire(
			t,
		).Listen(
			t.Context(),
			options,
		); err == nil ||
			!strings.Contains(err.Error(), "not a loopback address") {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestKubernetesNeedsTheClustersOwnCertificate(t *testing.T) {
	w := newWire(t)
	credentials := func(name string) (c api.Credentials) {
		id, _ := w.create(clusters, `{"name":"`+name+`","location":"l","version":"1.35"}`)
		_ = json.Unmarshal([]byte(w.ok("POST", clusters+"/"+id+"/get-credentials", "")), &c)
		return c
	}
	w.serve(simulator.ServeOptions{})
	ours, theirs := credentials("a"), credentials("b")
	for holder, want := range map[*api.Credentials]int{&ours: 200, &theirs: 401, nil: 401} {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM([]byte(ours.CACertificate))
		if holder != nil {
			pair, _ := tls.X509KeyPair([]byte(holder.ClientCertificate), []byte(holder.ClientKey))
			config.Certificates = []tls.Certificate{pair}
		}
		r, _ := http.NewRequest(http.MethodGet, ours.ClusterAddress+"/api/v1/nodes", nil)
		if status, text := fetch(t, &http.Client{Transport: &http.Transport{TLSClientConfig: config}}, r); status != want {
			t.Errorf("got %d %s, want %d", status, text, want)
		}
	}
}
