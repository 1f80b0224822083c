package client

import (
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/api"
)

func TestAKubeconfigFromTheAPIRunsNoProgramAndReadsNoFile(t *testing.T) {
	kubeconfig := func(user string) api.Credentials {
		return api.Credentials{Kubeconfig: `
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", certificate-authority: ca.pem}}]
users: [{name: u, user: {` + user + `}}]`}
	}
	config, err := restConfig(kubeconfig(`token: hunter2, tokenFile: token, exec: {command: program}`))
	if err != nil || config.BearerToken != "hunter2" || config.ExecProvider != nil ||
		config.BearerTokenFile+config.CAFile != "" {
		t.Errorf("got %v, %v", config, err)
	}
	for _, user := range []string{`exec: {command: program}`, `client-key-data: hunter2!`} {
		if _, err := restConfig(kubeconfig(user)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", user, err)
		}
	}
}
