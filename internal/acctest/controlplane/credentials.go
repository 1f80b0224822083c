package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	certificateFile = "admin.crt"
	keyFile         = "admin.key"
)

const kubeconfigFormat = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %[2]s}}]
users: [{name: test, user: {client-certificate: %[2]s, client-key: %[3]s}}]
`

// writeCredentials makes one self-signed certificate for every purpose, and a kubeconfig that uses it.
func (c *ControlPlane) writeCredentials() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	c.check(err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.check(err)
	encodedKey, err := x509.MarshalECPrivateKey(key)
	c.check(err)

	c.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	c.Key = pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encodedKey})
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	c.HTTP = c.newHTTPClient()
	c.check(os.WriteFile(filepath.Join(c.dir, certificateFile), c.Certificate, 0o600))
	c.check(os.WriteFile(filepath.Join(c.dir, keyFile), c.Key, 0o600))
	c.check(os.WriteFile(c.Kubeconfig, fmt.Appendf(nil, kubeconfigFormat, c.Server, certificateFile, keyFile), 0o600))
}
