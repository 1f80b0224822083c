package api

import "net"

// IsLoopback reports whether a host is this machine: the only place where the simulator listens, and where a client accepts plain HTTP.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
