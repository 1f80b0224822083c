package api

import "errors"

// ReasonWrongWorld marks the refusal of an ID that has the form of the simulator's IDs, but that this world never
// issued.
const ReasonWrongWorld = "wrong_world"

// IsWrongWorld reports whether the simulator was asked about an object of another world.
func IsWrongWorld(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Reason == ReasonWrongWorld
}
