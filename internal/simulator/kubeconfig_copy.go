package simulator

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
	"terraform-provider-crusoe/internal/store"
)

// EnvKubeServer sends the children of `sim exec` to their own server when a world has several. It holds the server's
// Kubernetes address, a space, and the world's directory.
const EnvKubeServer = "CRUSOE_SIM_KUBE_SERVER"

// KubeServer is the value of EnvKubeServer for this server.
func (v *Server) KubeServer() string { return v.KubeAddress + " " + v.sim.dir }

// inheritedKubeAddress is the address that EnvKubeServer gives for this world, or "".
func (s *Simulator) inheritedKubeAddress() string {
	if address, dir, _ := strings.Cut(os.Getenv(EnvKubeServer), " "); !s.inMemory() && dir == s.dir {
		return address
	}
	return ""
}

// KubeconfigCopy is one command's copy of the world's kubeconfig. Commands that run at once each have their own, so
// that one cannot switch the context of another.
type KubeconfigCopy struct {
	Path string

	sim     *Simulator
	initial []byte
}

// CopyKubeconfig copies the kubeconfig of a world in a directory, and points its clusters at this server.
func (v *Server) CopyKubeconfig() (*KubeconfigCopy, error) {
	text, err := v.sim.readFile(kubeconfigFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := os.CreateTemp(v.sim.dir, kubeconfigCopies)
	if err != nil {
		return nil, err
	}
	c := &KubeconfigCopy{Path: file.Name(), sim: v.sim, initial: withKubeAddress(text, v.KubeAddress)}
	_, err = file.Write(c.initial)
	return c, errors.Join(err, file.Close())
}

// MissingClusters returns a kubeconfig for each cluster of the world that the copy started without.
func (c *KubeconfigCopy) MissingClusters(ctx context.Context) (kubeconfigs []string, err error) {
	var clusters []api.Cluster
	err = c.sim.view(ctx, func(w *engine.World, _ store.Tx) error {
		clusters = w.AllClusters()
		return nil
	})
	for _, cluster := range clusters {
		if !bytes.Contains(c.initial, []byte(api.ClustersPath+cluster.ID)) {
			credentials, issueErr := c.sim.issueCredentials(cluster)
			kubeconfigs, err = append(kubeconfigs, credentials.Kubeconfig), errors.Join(err, issueErr)
		}
	}
	return kubeconfigs, err
}

// Close removes the copy. If the command changed it, it becomes the world's kubeconfig, for the commands that follow.
func (c *KubeconfigCopy) Close() error {
	defer os.Remove(c.Path)
	text, err := os.ReadFile(c.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(text, c.initial) {
		return nil // it is missing if the command reset the world
	}
	if err != nil {
		return err
	}
	usual, err := c.sim.usualKubeAddress()
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.Path, withKubeAddress(text, usual), 0o600); err != nil {
		return err
	}
	return os.Rename(c.Path, c.sim.path(kubeconfigFile))
}

var simulatedServer = regexp.MustCompile(`https://(127\.[\d.]+|\[::1\]):\d+` + api.ClustersPath)

func withKubeAddress(kubeconfig []byte, address string) []byte {
	return simulatedServer.ReplaceAllLiteral(kubeconfig, []byte("https://"+address+api.ClustersPath))
}
