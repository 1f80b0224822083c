package provider

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"google.golang.org/grpc"
)

// maxMessageBytes is the limit that terraform-plugin-go gives its own server.
const maxMessageBytes = 256 << 20

// Serve answers the Terraform process that started this one, until it is told to stop.
func Serve(version string) error {
	TuneProcess()
	p := New(version)
	return errors.Join(
		tf6server.Serve(Address, providerserver.NewProtocol6(p), tf6server.WithLogEnvVarName("crusoe")),
		p.Close(),
	)
}

// ballast is never used, so it takes no real memory. It makes the heap look larger, which spaces out garbage collections
// while the heap is small. A higher GOGC would do that too, but would multiply the memory that a large cluster takes.
var ballast []byte //nolint:unused // only its size matters

// TuneProcess makes a process quicker at serving Terraform. It collects garbage less often, because the framework
// allocates much and keeps little. It also turns the plugin libraries' logs off when Terraform would drop them,
// because they write every trace line otherwise.
func TuneProcess() {
	ballast = make([]byte, 32<<20)
	if os.Getenv("TF_LOG") != "" || os.Getenv("TF_LOG_PROVIDER") != "" {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_PROVIDER_CRUSOE"} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, "off") // fails only for a malformed name
		}
	}
}

// Reattachment is the value of TF_REATTACH_PROVIDERS that sends Terraform and OpenTofu to a socket for this
// provider, under its own address and under Crusoe's. They then neither install it nor consult the lock file for it.
// Entries that the variable already has for other providers are kept.
func Reattachment(socket net.Addr, existing string) (string, error) {
	entries := map[string]json.RawMessage{}
	if existing != "" {
		if err := json.Unmarshal([]byte(existing), &entries); err != nil {
			return "", errors.New("TF_REATTACH_PROVIDERS is set, and is not JSON")
		}
	}
	type address struct{ Network, String string }
	entry, _ := json.Marshal(struct { // these types always encode
		Protocol             string
		ProtocolVersion, Pid int
		Test                 bool
		Addr                 address
	}{"grpc", 6, os.Getpid(), true, address{socket.Network(), socket.String()}})
	// An address with no host means the default registry, which is not the same one for the two programs.
	for _, name := range []string{Address, "crusoecloud/crusoe", "registry.terraform.io/crusoecloud/crusoe"} {
		entries[name] = entry
	}
	text, err := json.Marshal(entries)
	return string(text), err
}

// ServeReattached answers Terraform on a listener until ctx ends. Terraform connects once for each provider
// configuration, and each connection gets a provider of its own, so that aliases do not share their arguments.
func ServeReattached(ctx context.Context, listener net.Listener, version string) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var connections sync.WaitGroup
	defer connections.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		connections.Go(func() {
			p, server := New(version), grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageBytes), grpc.MaxSendMsgSize(maxMessageBytes))
			defer p.Close()
			defer server.Stop()
			defer context.AfterFunc(ctx, server.Stop)()
			plugin := tf6server.GRPCProviderPlugin{
				Name:         Address,
				GRPCProvider: providerserver.NewProtocol6(p),
				Opts:         []tf6server.ServeOpt{tf6server.WithLogEnvVarName("crusoe")},
			}
			if plugin.GRPCServer(nil, server) == nil {
				_ = server.Serve(newOneConnListener(conn)) // it ends, with an error, when the connection does
			}
		})
	}
}

// oneConnListener lets a gRPC server serve a single connection. It is the listener and the connection in one, so that
// the server stops when the connection closes.
type oneConnListener struct {
	net.Conn
	pending chan net.Conn
	once    sync.Once
}

func newOneConnListener(conn net.Conn) *oneConnListener {
	s := &oneConnListener{Conn: conn, pending: make(chan net.Conn, 1)}
	s.pending <- s
	return s
}

func (s *oneConnListener) Accept() (net.Conn, error) {
	if conn, ok := <-s.pending; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (s *oneConnListener) Addr() net.Addr { return s.LocalAddr() }

func (s *oneConnListener) Close() error {
	s.once.Do(func() { close(s.pending) })
	return s.Conn.Close()
}
