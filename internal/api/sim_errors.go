package api

import "errors"

// ReasonWrongWorld marks the simulator's refusal of one of its own kind of IDs that this world never issued.
const ReasonWrongWorld = "wrong_world"

// IsWrongWorld reports whether the simulator was asked about an object of another world.
func IsWrongWorld(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == ReasonWrongWorld
}
