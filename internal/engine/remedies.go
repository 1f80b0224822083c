package engine

import (
	"regexp"
	"strings"

	"terraform-provider-crusoe/internal/api"
)

// poolTarget names a pool in a remedy: by its name, or by its ID if another pool has that name too.
func (w *World) poolTarget(p *pool) string {
	for _, ref := range w.poolRefs("") {
		if ref.Name == p.Name && ref.ID != p.ID {
			return p.ID
		}
	}
	return p.Name
}

// projectCommand matches a command that sees only one project, up to the VM or pool that it names.
var projectCommand = regexp.MustCompile(`crusoe (?:compute vms|kubernetes nodepools) [a-z]+ ([\w-]+)`)

// addProjectFlags gives the commands of a remedy the project of what they name, so that they work
// when pasted. The flag is left out only if neither that object nor the user has left the default project.
func addProjectFlags(finding *api.Finding, c *cluster, defaultProject string) {
	usual := ProjectID(DefaultProject)
	userIsInUsual := defaultProject == "" || ProjectID(defaultProject) == usual
	addFlag := func(command string) string {
		target := projectCommand.FindStringSubmatch(command)[1]
		for _, p := range c.Pools {
			named := target == p.Name || target == p.ID || strings.HasPrefix(target, p.nodePrefix())
			if named && (p.ProjectID != usual || !userIsInUsual) {
				return command + " --project-id " + p.ProjectID
			}
		}
		return command
	}
	finding.Remedy = projectCommand.ReplaceAllStringFunc(finding.Remedy, addFlag)
}
