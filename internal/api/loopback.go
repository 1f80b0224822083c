package api

import "net"

// IsLoopback reports whether a host is this machine. The simulator listens on no other, and the client allows plain
// HTTP to no other.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
