package state

// SystemPriorities has the values of the priority classes that every cluster has.
var SystemPriorities = map[string]int32{
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}
