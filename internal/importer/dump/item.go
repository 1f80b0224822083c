package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"terraform-provider-crusoe/internal/kube/object"
)

// itemText is one object as the file has it.
type itemText struct {
	body []byte
	yaml bool
	// line is where YAML begins, and number is the place of JSON in its list. Either may be zero.
	line, number int
}

// item is one object of a kind that the model uses.
type item struct {
	ref object.Ref
	// latest is the latest time in the past that the object mentions.
	latest time.Time

	// One of these is set.
	node       *Node
	pod        *pod
	controller *controller
	other      object.Object

	// syncFailed is set for a budget whose status could not be worked out.
	syncFailed bool
}

// decoders has a function for each kind that the model uses. Other kinds are passed over.
var decoders = map[schema.GroupKind]func(body []byte, specs *specTable) (item, error){
	{Kind: object.KindNode}:                                      decodeNode,
	{Kind: object.KindPod}:                                       decodePod,
	{Kind: object.KindNamespace}:                                 decodeNamespace,
	{Group: "apps", Kind: object.KindDeployment}:                 decodeDeployment,
	{Group: "apps", Kind: object.KindReplicaSet}:                 decodeReplicaSet,
	{Group: "apps", Kind: object.KindStatefulSet}:                decodeStatefulSet,
	{Group: "apps", Kind: object.KindDaemonSet}:                  decodeDaemonSet,
	{Group: "batch", Kind: object.KindJob}:                       decodeJob,
	{Group: "batch", Kind: object.KindCronJob}:                   decodeCronJob,
	{Group: "policy", Kind: object.KindBudget}:                   decodeBudget,
	{Group: "scheduling.k8s.io", Kind: object.KindPriorityClass}: decodePriorityClass,
}

// appendItems decodes the text, which can be a list in its turn.
func (t itemText) appendItems(items []item, specs *specTable) ([]item, error) {
	body, err := t.body, error(nil)
	if t.yaml {
		body, err = yaml.YAMLToJSON(body)
	}
	if err == nil {
		items, err = appendItems(items, body, specs, true)
	}
	switch {
	case err == nil:
		return items, nil
	case t.line > 0:
		return items, fmt.Errorf("the object that begins on line %d: %w", t.line, err)
	case t.number > 0:
		return items, fmt.Errorf("item %d: %w", t.number, err)
	}
	return items, err
}

func appendItems(items []item, body []byte, specs *specTable, mayBeList bool) ([]item, error) {
	if string(body) == "null" { // an empty document
		return items, nil
	}
	kind, err := kindOf(body)
	switch {
	case err != nil:
		return items, err
	case kind.Kind == "":
		return items, explainKindless(body)
	case kind.Kind == "List" && mayBeList:
		var list struct {
			Items []jsontext.Value `json:"items"`
		}
		err = decode(body, &list)
		for i := 0; i < len(list.Items) && err == nil; i++ {
			items, err = appendItems(items, list.Items[i], specs, false)
		}
		return items, err
	case decoders[kind] == nil:
		return items, nil
	}
	it, err := decoders[kind](body, specs)
	switch it.ref.Kind = kind.Kind; {
	case err != nil && it.ref.Name != "":
		return items, fmt.Errorf("%s: %w", it.ref, err)
	case err != nil:
		return items, fmt.Errorf("a %s: %w", kind.Kind, err)
	case it.ref.Name == "":
		return items, fmt.Errorf("a %s has no name", kind.Kind)
	}
	return append(items, it), nil
}

// kindOf reads no further than it must. kubectl prints apiVersion and kind before the long fields.
func kindOf(body []byte) (schema.GroupKind, error) {
	var meta metav1.TypeMeta
	wanted := map[string]*string{"apiVersion": &meta.APIVersion, "kind": &meta.Kind}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), lenient)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return schema.GroupKind{}, errors.New("it is not a Kubernetes object")
	}
	for (meta.APIVersion == "" || meta.Kind == "") && decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil {
			return schema.GroupKind{}, explainJSON(err)
		}
		if field := wanted[name.String()]; field != nil {
			err = json.UnmarshalDecode(decoder, field)
		} else {
			err = decoder.SkipValue()
		}
		if err != nil {
			return schema.GroupKind{}, explainJSON(err)
		}
	}
	return meta.GroupVersionKind().GroupKind(), nil
}

func explainKindless(body []byte) error {
	var file struct {
		TerraformVersion jsontext.Value `json:"terraform_version"`
		Items            jsontext.Value `json:"items"`
	}
	switch err := decode(body, &file); {
	case err != nil:
		return err
	case file.TerraformVersion != nil:
		return fmt.Errorf("it is from Terraform, not from kubectl; make the dump with: %s", Command)
	case file.Items != nil: // a list that was put together by hand
		return nil
	}
	return fmt.Errorf("it has no kind; make the dump with: %s", Command)
}

func decode(body []byte, into any) error {
	if err := json.Unmarshal(body, into, lenient); err != nil {
		return explainJSON(err)
	}
	return nil
}

// metadata is what is kept of any object's.
type metadata struct {
	Name         string                  `json:"name"`
	GenerateName string                  `json:"generateName"`
	Namespace    string                  `json:"namespace"`
	UID          types.UID               `json:"uid"`
	Generation   int64                   `json:"generation"`
	Created      time.Time               `json:"creationTimestamp"`
	Deleted      time.Time               `json:"deletionTimestamp"`
	GraceSeconds int64                   `json:"deletionGracePeriodSeconds"`
	Labels       map[string]string       `json:"labels"`
	Annotations  map[string]string       `json:"annotations"`
	Owners       []metav1.OwnerReference `json:"ownerReferences"`
}

func (m *metadata) namespace() string { return cmp.Or(m.Namespace, metav1.NamespaceDefault) }

// item begins that of an object in a namespace, and clusterItem that of any other.
func (m *metadata) item() item {
	return item{ref: object.Ref{Namespace: m.namespace(), Name: m.Name}, latest: m.Created}
}

func (m *metadata) clusterItem() item { return item{ref: object.Ref{Name: m.Name}, latest: m.Created} }

// controller returns nil if the object has none.
func (m *metadata) controller() *metav1.OwnerReference {
	return metav1.GetControllerOf(&metav1.ObjectMeta{OwnerReferences: m.Owners})
}

func (m *metadata) objectMeta(it item) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Name:              m.Name,
		Namespace:         it.ref.Namespace,
		UID:               m.UID,
		Generation:        m.Generation,
		CreationTimestamp: metav1.NewTime(m.Created),
		Labels:            m.Labels,
		Annotations:       usedAnnotations(m.Annotations),
	}
	if owner := m.controller(); owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	return meta
}

// usedAnnotations returns those that the model or kubectl drain reads. Any other may hold a secret.
func usedAnnotations(all map[string]string) map[string]string {
	used := maps.Clone(all)
	maps.DeleteFunc(used, func(key, _ string) bool {
		return !strings.HasPrefix(key, "crusoe-sim/") && !strings.HasPrefix(key, "cluster-autoscaler.kubernetes.io/")
	})
	if _, static := all[corev1.MirrorPodAnnotationKey]; static {
		used[corev1.MirrorPodAnnotationKey] = "mirror" // the real value is a hash that differs from node to node
	}
	if len(used) == 0 {
		return nil
	}
	return used
}

// condition is one of a node, a pod or a budget.
type condition struct {
	Type      string    `json:"type"`
	Status    string    `json:"status"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Since     time.Time `json:"lastTransitionTime"`
	Heartbeat time.Time `json:"lastHeartbeatTime"`
}

func (c condition) holds() bool { return c.Status == string(corev1.ConditionTrue) }

type conditions []condition

// get returns the zero condition if there is none of that type.
func (list conditions) get(conditionType string) condition {
	for _, c := range list {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

func (list conditions) latest() (t time.Time) {
	for _, c := range list {
		t = latest(t, c.Since, c.Heartbeat)
	}
	return t
}
