package acctest

import (
	"fmt"
	"strings"
)

// OneAtATime is the Spec of a Deployment that replaces one pod at a time.
const OneAtATime = "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"

// Deployment describes one whose pods request a tenth of a CPU.
type Deployment struct {
	Name           string
	Replicas, GPUs int
	// Spec has further entries of a YAML flow mapping.
	Spec string
	// Budget adds a PodDisruptionBudget that lets one pod go at a time.
	Budget bool
}

// YAML returns documents that more can follow.
func (d Deployment) YAML() string {
	const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[2]d,
  selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [
  {name: main, image: app, resources: {requests: {cpu: 100m}, limits: {nvidia.com/gpu: %[3]d}}}]}}, %[4]s}}
---
`
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s},
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: %[1]s}}}}
---
`
	// kubectl takes a file that begins with a brace for JSON.
	text := "# " + d.Name + "\n" + fmt.Sprintf(deployment, d.Name, d.Replicas, d.GPUs, d.Spec)
	if d.Budget {
		text += fmt.Sprintf(budget, d.Name)
	}
	return text
}

// Deployments returns so many like the given one, named app-0 and up.
func Deployments(n int, like Deployment) string {
	var text strings.Builder
	for i := range n {
		like.Name = fmt.Sprint("app-", i)
		text.WriteString(like.YAML())
	}
	return text.String()
}
