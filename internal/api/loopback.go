package api

import "net"

// IsLoopback reports whether a host is this machine. Only there does the simulator listen, and a client accept
// plain HTTP.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
