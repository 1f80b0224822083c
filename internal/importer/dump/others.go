package dump

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"terraform-provider-crusoe/internal/kube"
	"terraform-provider-crusoe/internal/kube/object"
)

// otherItem completes the item of an object that owns no pods.
func otherItem(it item, obj object.Object) (item, error) {
	it.other = obj
	_, err := kube.Adopt(obj)
	return it, err
}

func decodeNamespace(body []byte, _ *specTable) (item, error) {
	var raw struct {
		Metadata metadata `json:"metadata"`
	}
	if err := decode(body, &raw); err != nil {
		return raw.Metadata.clusterItem(), err
	}
	it := raw.Metadata.clusterItem()
	return otherItem(it, &corev1.Namespace{ObjectMeta: raw.Metadata.objectMeta(it)})
}

func decodeBudget(body []byte, _ *specTable) (item, error) {
	var raw struct {
		Metadata metadata                         `json:"metadata"`
		Spec     policyv1.PodDisruptionBudgetSpec `json:"spec"`
		Status   struct {
			Conditions conditions `json:"conditions"`
		} `json:"status"`
	}
	if err := decode(body, &raw); err != nil {
		return raw.Metadata.item(), err
	}
	it := raw.Metadata.item()
	it.syncFailed = raw.Status.Conditions.get(policyv1.DisruptionAllowedCondition).Reason == policyv1.SyncFailedReason
	return otherItem(it, &policyv1.PodDisruptionBudget{ObjectMeta: raw.Metadata.objectMeta(it), Spec: raw.Spec})
}

func decodePriorityClass(body []byte, _ *specTable) (item, error) {
	var raw struct {
		Metadata         metadata                 `json:"metadata"`
		Value            int32                    `json:"value"`
		GlobalDefault    bool                     `json:"globalDefault"`
		PreemptionPolicy *corev1.PreemptionPolicy `json:"preemptionPolicy"`
	}
	if err := decode(body, &raw); err != nil {
		return raw.Metadata.clusterItem(), err
	}
	it := raw.Metadata.clusterItem()
	return otherItem(it, &schedulingv1.PriorityClass{
		ObjectMeta:       raw.Metadata.objectMeta(it),
		Value:            raw.Value,
		GlobalDefault:    raw.GlobalDefault,
		PreemptionPolicy: raw.PreemptionPolicy,
	})
}
