package harness

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Proxy stands between a client and the API server, as a load balancer does.
type Proxy struct {
	// Server is the value for --server.
	Server string

	mu          sync.Mutex
	connections []net.Conn
	closed      bool
}

// NewProxy starts a proxy to the cluster, until the test ends.
func (c *Cluster) NewProxy(tb testing.TB) *Proxy {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", loopback("0"))
	check(tb, err)
	p := &Proxy{Server: "https://" + listener.Addr().String()}
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.forward(client, strings.TrimPrefix(c.server, "https://"))
		}
	}()
	return p
}

func (p *Proxy) forward(client net.Conn, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	p.connections = append(p.connections, client, server)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pipe(client, server)
	go pipe(server, client)
}

// Cut drops every connection, and refuses new ones until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, connection := range p.connections {
		_ = connection.Close()
	}
	p.connections, p.closed = nil, true
}

// Restore undoes Cut.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = false
}
