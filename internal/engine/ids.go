package engine

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"terraform-provider-crusoe/internal/api"
)

// idVersion is the UUID version for custom layouts. Crusoe issues version 4, so the two never meet.
const idVersion = 8

// deriveID hashes its parts into a simulator ID.
func deriveID(parts ...string) string {
	return uuid.NewHash(sha256.New(), uuid.Nil, []byte(strings.Join(parts, "\x00")), idVersion).String()
}

// issueID returns the ID for the next object to bear a name. It does not depend
// on what else was created, so parallel creates get the same IDs in any order.
func (w *World) issueID(kind, parent, name string) string {
	serial := findOr(w, kindSerial, deriveID(kind, parent, name), 0)
	*serial++
	return deriveID(kind, parent, name, strconv.Itoa(*serial))
}

func isUUID(id string) bool { return len(id) == len(uuid.Nil.String()) && uuid.Validate(id) == nil }

func isSimulatorID(id string) bool { return isUUID(id) && uuid.MustParse(id).Version() == idVersion }

// missing explains why there is no object with this ID. Only the simulator's own IDs
// get 404: on that answer Terraform would forget a real object.
func missing(what, id string) error {
	if isSimulatorID(id) {
		return api.NotFound("%s %s does not exist", what, id)
	}
	err := api.Invalid("the simulator did not issue the ID %q, so it cannot say what became of that %s; it may be a real one", id, what)
	err.Reason = api.ReasonForeignID
	return err
}

// DefaultProject is the project of whoever names none.
const DefaultProject = "default"

// ProjectID resolves a project's name or ID. Every name and every UUID is a project.
func ProjectID(project string) string {
	if isUUID(project) {
		return strings.ToLower(project)
	}
	return deriveID("project", project)
}

// Project describes the project with this name or ID.
func Project(project string) api.Project {
	name := project
	if project == ProjectID(DefaultProject) {
		name = DefaultProject
	}
	return api.Project{Ref: api.Ref{ID: ProjectID(project), Name: name}, OrganizationID: deriveID("organization"), Relation: "admin"}
}
