package api

import (
	"maps"
	"slices"
)

// EventKind says what happened. The set is open: a kubelet that rejects a pod names the resource, as in OutOfcpu.
type EventKind string

// A new kind is a constant here and an entry of eventKinds.
const (
	EventClusterCreating EventKind = "ClusterCreating"
	EventClusterRunning  EventKind = "ClusterRunning"
	EventClusterDeleted  EventKind = "ClusterDeleted"
	EventClusterImported EventKind = "ClusterImported"
	EventStandInCreated  EventKind = "StandInCreated"
	EventManifestApplied EventKind = "ManifestApplied"
	EventObjectsDeleted  EventKind = "ObjectsDeleted"

	EventPoolCreating         EventKind = "PoolCreating"
	EventPoolUpdating         EventKind = "PoolUpdating"
	EventPoolRotating         EventKind = "PoolRotating"
	EventPoolDeleting         EventKind = "PoolDeleting"
	EventPoolDeleted          EventKind = "PoolDeleted"
	EventOperationSucceeded   EventKind = "OperationSucceeded"
	EventOperationFailed      EventKind = "OperationFailed"
	EventRotationCancelled    EventKind = "RotationCancelled"
	EventScaleDownDisabled    EventKind = "ScaleDownDisabled"
	EventVMsCreated           EventKind = "VMsCreated"
	EventNodesReady           EventKind = "NodesReady"
	EventGPUsOffered          EventKind = "GPUsOffered"
	EventJoinTimeout          EventKind = "JoinTimeout"
	EventInsufficientCapacity EventKind = "INSUFFICIENT_CAPACITY"
	EventInsufficientQuota    EventKind = "INSUFFICIENT_QUOTA"
	EventShortfallOver        EventKind = "ShortfallOver"

	EventVMDeleted             EventKind = "VMDeleted"
	EventVMStopped             EventKind = "VMStopped"
	EventVMStarted             EventKind = "VMStarted"
	EventNodeReady             EventKind = "NodeReady"
	EventNodeNotReady          EventKind = "NodeNotReady"
	EventNodeDeleted           EventKind = "NodeDeleted"
	EventCordoned              EventKind = "Cordoned"
	EventUncordoned            EventKind = "Uncordoned"
	EventDraining              EventKind = "Draining"
	EventDrainWaiting          EventKind = "DrainWaiting"
	EventDrained               EventKind = "Drained"
	EventDrainTimeout          EventKind = "DrainTimeout"
	EventHardwareFault         EventKind = "HardwareFault"
	EventRemediationProposed   EventKind = "RemediationProposed"
	EventKubeletRestarted      EventKind = "KubeletRestarted"
	EventGPUAllocationLeaked   EventKind = "GPUAllocationLeaked"
	EventGPUAllocationsCleared EventKind = "GPUAllocationsCleared"

	EventWorkload         EventKind = "WorkloadEvent"
	EventFailedScheduling EventKind = "FailedScheduling"
	EventJobComplete      EventKind = "JobComplete"
	EventJobFailed        EventKind = "JobFailed"

	EventEvicted                  EventKind = "Evicted"
	EventPodDeleted               EventKind = "PodDeleted"
	EventPodGarbageCollected      EventKind = "PodGarbageCollected"
	EventTaintManagerEviction     EventKind = "TaintManagerEviction"
	EventPreempted                EventKind = "Preempted"
	EventOOMKilled                EventKind = "OOMKilled"
	EventUnexpectedAdmissionError EventKind = "UnexpectedAdmissionError"

	EventTriggeredScaleUp  EventKind = "TriggeredScaleUp"
	EventNotTriggerScaleUp EventKind = "NotTriggerScaleUp"
	EventScaleUpFailed     EventKind = "ScaleUpFailed"
	EventScaleUpWithdrawn  EventKind = "ScaleUpWithdrawn"
	EventScaleDown         EventKind = "ScaleDown"
	EventNodeGroupSkipped  EventKind = "NodeGroupSkipped"

	EventLimitSet       EventKind = "LimitSet"
	EventLimitCleared   EventKind = "LimitCleared"
	EventFaultAdded     EventKind = "FaultAdded"
	EventFaultRemoved   EventKind = "FaultRemoved"
	EventSettingChanged EventKind = "SettingChanged"
)

// SubjectKind says what sort of thing an event's subject names.
type SubjectKind string

const (
	SubjectCluster    SubjectKind = "Cluster"
	SubjectNodePool   SubjectKind = "NodePool"
	SubjectNode       SubjectKind = "Node"
	SubjectWorkload   SubjectKind = "Workload"
	SubjectPod        SubjectKind = "Pod"
	SubjectAutoscaler SubjectKind = "Autoscaler"
	// SubjectSimulator is a limit, a fault or a setting.
	SubjectSimulator SubjectKind = "Simulator"
)

// eventKinds lists the kinds of event by what they usually happen to.
var eventKinds = map[SubjectKind][]EventKind{
	SubjectCluster: {
		EventClusterCreating, EventClusterRunning, EventClusterDeleted, EventStandInCreated, EventManifestApplied,
		EventObjectsDeleted, EventClusterImported,
	},
	SubjectNodePool: {
		EventPoolCreating, EventPoolUpdating, EventPoolRotating, EventPoolDeleting, EventPoolDeleted,
		EventOperationSucceeded, EventOperationFailed, EventRotationCancelled, EventScaleDownDisabled,
		EventVMsCreated, EventNodesReady, EventJoinTimeout, EventInsufficientCapacity, EventInsufficientQuota,
		EventShortfallOver, EventGPUsOffered,
	},
	SubjectNode: {
		EventVMDeleted, EventVMStopped, EventVMStarted, EventNodeReady, EventNodeNotReady, EventNodeDeleted,
		EventCordoned, EventUncordoned, EventDraining, EventDrainWaiting, EventDrained, EventDrainTimeout,
		EventHardwareFault, EventRemediationProposed, EventKubeletRestarted, EventGPUAllocationLeaked,
		EventGPUAllocationsCleared,
	},
	SubjectWorkload: {
		EventWorkload, EventFailedScheduling, EventJobComplete, EventJobFailed,
	},
	SubjectPod: {
		EventEvicted, EventPodDeleted, EventPodGarbageCollected, EventTaintManagerEviction, EventOOMKilled,
		EventPreempted,
		EventUnexpectedAdmissionError,
	},
	SubjectAutoscaler: {
		EventTriggeredScaleUp, EventNotTriggerScaleUp, EventScaleUpFailed, EventScaleUpWithdrawn, EventScaleDown,
		EventNodeGroupSkipped,
	},
	SubjectSimulator: {
		EventLimitSet, EventLimitCleared, EventFaultAdded, EventFaultRemoved, EventSettingChanged,
	},
}

// UsualSubject returns the default SubjectKind for events of this kind.
func (k EventKind) UsualSubject() SubjectKind {
	for subject, kinds := range eventKinds {
		if slices.Contains(kinds, k) {
			return subject
		}
	}
	return SubjectPod // a kubelet's rejection
}

// EventKindNames lists what EventFilter.Kinds can hold: the kinds of subject, and then those of event.
func EventKindNames() []string {
	var subjects, events []string
	for _, subject := range slices.Sorted(maps.Keys(eventKinds)) {
		subjects = append(subjects, string(subject))
		for _, kind := range eventKinds[subject] {
			events = append(events, string(kind))
		}
	}
	return append(subjects, events...)
}
