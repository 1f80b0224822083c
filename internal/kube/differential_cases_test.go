package kube

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// dice draws the nodes, workloads and budgets of one case of the differential test.
type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// rarely returns one of the choices a third of the time, and otherwise nothing.
func (d dice) rarely(choices ...string) string {
	if d.IntN(3) > 0 {
		return ""
	}
	return oneOf(d, choices...)
}

func (d dice) node(name string) *Node {
	n := testNode(name, oneOf(d, "cpu=4", "cpu=8", "cpu=16"), oneOf(d, "memory=16Gi", "memory=64Gi"),
		oneOf(d, "pods=110", "pods=110", "pods=5"), oneOf(d, "zone=east", "zone=west", "zone=east", "rack=one"))
	if gpus := oneOf(d, "", "2", "4", "4", "8"); gpus != "" {
		n.Allocatable["nvidia.com/gpu"] = testNode("", "nvidia.com/gpu="+gpus).Allocatable["nvidia.com/gpu"]
		n.Labels["pool"] = "gpu"
	}
	if effect := d.rarely("NoSchedule", "PreferNoSchedule"); effect != "" {
		n.Taints = []corev1.Taint{{Key: "dedicated", Value: "ml", Effect: corev1.TaintEffect(effect)}}
	}
	return n
}

// drawnApp is a workload, and what the test must know of it.
type drawnApp struct {
	app
	// followsOthers is set if where its pods can go depends on where other pods are, by affinity or spreading.
	followsOthers bool
	// byChance is set if how many of its pods fit depends on where the first one goes.
	byChance bool
}

// neverReady marks a pod whose probes do not pass, for the model and for the test's stand-in for the kubelet.
const neverReady = "crusoe-sim/start-time: 10000h"

// workload may refer to the earlier ones.
func (d dice) workload(name string, earlier []string) drawnApp {
	a := drawnApp{app: app{name: name, replicas: 1 + d.IntN(6), resources: d.resources()}}
	a.annotations = oneOf(d, "", "", "", "", "", neverReady)
	other := oneOf(d, append([]string{name, name}, earlier...)...)
	pod := []string{d.nodeConstraint(), d.toleration(), d.extraResources(), d.placement(&a, other)}
	if class := oneOf(d, "", "", "low", "low", "mid"); class != "" {
		pod = append(pod, "priorityClassName: "+class)
	}
	switch a.kind = oneOf(d, KindDeployment, KindDeployment, KindDeployment, KindStatefulSet, KindDaemonSet, KindJob); a.kind {
	case KindStatefulSet:
		a.spec = oneOf(d, "", "podManagementPolicy: Parallel")
	case KindJob:
		// Such a Job fails at the first disruption, so the test never waits out a back-off.
		a.spec, pod = "backoffLimit: 0", append(pod, never)
	}
	a.pod = joinFields(pod...)
	return a
}

func joinFields(fields ...string) string {
	var joined string
	for _, field := range fields {
		if field != "" {
			joined += field + ", "
		}
	}
	return joined
}

func (d dice) resources() string {
	return oneOf(d,
		"",
		oneCPU,
		"requests: {cpu: 1500m, memory: 6Gi}",
		"limits: {cpu: 3, memory: 2Gi}",
		oneGPU,
		oneGPU,
		"requests: {cpu: 500m}, limits: {nvidia.com/gpu: 2}",
		"requests: {memory: 10Gi}, limits: {nvidia.com/gpu: 4}",
	)
}

func (d dice) nodeConstraint() string {
	return d.rarely("nodeSelector: {pool: gpu}", "nodeSelector: {zone: east}")
}

func (d dice) toleration() string {
	return oneOf(d,
		"",
		"tolerations: [{key: dedicated, operator: Exists}]",
		"tolerations: [{key: dedicated, value: ml, effect: NoSchedule}]",
		"tolerations: [{key: dedicated, value: other}]",
		"tolerations: [{operator: Exists}]",
	)
}

func (d dice) extraResources() string {
	return d.rarely(
		"initContainers: [{name: setup, image: app, resources: {requests: {cpu: 3}}}]",
		"initContainers: [{name: proxy, image: app, restartPolicy: Always, resources: {requests: {cpu: 1}}}]",
		"initContainers: [{name: proxy, image: app, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 80}]}]",
		"runtimeClassName: sandbox",
		"resources: {requests: {cpu: 4}}",
		"resources: {limits: {memory: 12Gi}}",
	)
}

// placement draws at most one rule that looks at other pods, or one of node affinity.
func (d dice) placement(a *drawnApp, other string) string {
	key := oneOf(d, hostname, "zone")
	switch d.IntN(10) {
	case 0, 1:
		return requiring("podAntiAffinity", key, other)
	case 2:
		a.followsOthers, a.byChance = true, other == a.name
		return requiring("podAffinity", key, other)
	case 3, 4:
		a.followsOthers = true
		spread := spreadOver(key, other, d.rarely("minDomains: 3", "nodeTaintsPolicy: Honor", "nodeAffinityPolicy: Ignore"))
		return strings.Replace(spread, "maxSkew: 1", oneOf(d, "maxSkew: 1", "maxSkew: 2"), 1)
	case 5:
		requirement := oneOf(d, "key: zone, operator: NotIn, values: [west]", "key: pool, operator: DoesNotExist")
		return fmt.Sprintf("affinity: {nodeAffinity: {%s: {nodeSelectorTerms: [{matchExpressions: [{%s}]}]}}}",
			requiredField, requirement)
	}
	return ""
}

// budget selects the pods of one workload, or sometimes of two.
func (d dice) budget(name string, workloads []string) string {
	selected := oneOf(d, workloads...) + ", " + cmp.Or(d.rarely(workloads...), "none")
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, "+
		"spec: {selector: {matchExpressions: [{key: app, operator: In, values: [%s]}]}, %s, %s}}",
		name,
		selected,
		oneOf(d, "minAvailable: 1", "minAvailable: 3", "minAvailable: 60%", "maxUnavailable: 0", "maxUnavailable: 1",
			"maxUnavailable: 30%"),
		d.rarely("unhealthyPodEvictionPolicy: AlwaysAllow"),
	)
}

// urgentPod is a bare pod that outranks every workload's.
func (d dice) urgentPod(name string, workloads []string) drawnApp {
	return drawnApp{app: app{
		kind: KindPod,
		name: name,
		resources: oneOf(
			d,
			"requests: {cpu: 4}",
			"requests: {cpu: 7}",
			"limits: {nvidia.com/gpu: 2}",
			"limits: {nvidia.com/gpu: 4}",
		),
		pod: joinFields(
			"priorityClassName: "+oneOf(d, "top", "top", "top", "polite"),
			d.toleration(),
			d.rarely(requiring("podAntiAffinity", hostname, oneOf(d, workloads...))),
		),
	}}
}

var differentialClasses = priorityClasses + "\n---\n" +
	"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: sandbox, " +
	"overhead: {podFixed: {cpu: 750m}}}"
