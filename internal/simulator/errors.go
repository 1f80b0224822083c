package simulator

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
	"terraform-provider-crusoe/internal/store"
)

// apiError makes an API error of any error. One that is not the engine's comes from the
// world's file, and gets a status that clients neither retry nor take for "gone".
func (s *Simulator) apiError(err error) *api.Error {
	if e, ok := errors.AsType[*engine.MissingError](err); ok && e.NeverIssued && !s.wasReset() {
		return s.wrongWorld(e)
	}
	if e, ok := errors.AsType[*api.Error](err); ok {
		return e
	}
	return api.Errorf(http.StatusFailedDependency, "cannot use the simulator's world %s: %s", s.location(), err)
}

// location names the world in a message.
func (s *Simulator) location() string {
	if s.inMemory() {
		return "in memory"
	}
	return s.path(store.FileName)
}

// wrongWorld takes the place of a 404, on which Terraform would drop the object from its state.
func (s *Simulator) wrongWorld(e *engine.MissingError) *api.Error {
	object := e.Object()
	refusal := api.Invalid("this simulated world never had the %s", object)
	refusal.Reason = api.ReasonWrongWorld
	if s.inMemory() {
		return refusal
	}
	found := fmt.Sprintf("the simulated world in %s never had the %s", s.dir, object)
	if _, err := os.Stat(s.path(store.FileName)); err != nil {
		found = fmt.Sprintf("there is no simulated world in %s, so it never had the %s", s.dir, object)
	}
	refusal.Message = found + ". Set simulator_dir or CRUSOE_SIM_DIR to the directory of the world that made it. " +
		"Or, to start again from an empty world here, run `crusoe sim reset` with CRUSOE_SIM_DIR set to this directory"
	return refusal
}

func writeError(w http.ResponseWriter, e *api.Error) {
	printable := *e
	printable.Message = api.Printable(e.Message) // it may quote the request
	writeJSON(w, e.Status, printable)
}
