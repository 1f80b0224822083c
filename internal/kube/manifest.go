package kube

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// MaxManifestBytes is the size of the largest manifest that is read.
const MaxManifestBytes = 4 << 20

// Manifest is the valid objects of a file.
type Manifest struct {
	// Notices tell of kinds that were skipped and fields that are not modelled.
	Notices []string
	objects []Object
}

// Refs names the manifest's objects, in its order.
func (m Manifest) Refs() []Ref {
	refs := make([]Ref, len(m.objects))
	for i, obj := range m.objects {
		refs[i] = RefOf(obj)
	}
	return refs
}

// ParseManifest reads and validates YAML or JSON documents, in UTF-8 or, with a byte-order mark, UTF-16.
func ParseManifest(text []byte) (Manifest, error) {
	if len(text) > MaxManifestBytes {
		return Manifest{}, fmt.Errorf("the manifest has %d bytes, and the limit is 4 MiB", len(text))
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return Manifest{}, fmt.Errorf("decoding the manifest: %w", err)
	}
	var m Manifest
	next := documents(text)
	for number := 1; ; number++ {
		document, err := next()
		if errors.Is(err, io.EOF) {
			m.dropSuperseded()
			return m, nil
		}
		if err == nil {
			err = m.read(document, true)
		}
		if err != nil {
			return Manifest{}, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

// documents returns a function that gives each document in turn, as JSON, and then io.EOF.
func documents(text []byte) func() ([]byte, error) {
	if values, ok := jsonObjects(text); ok {
		return func() ([]byte, error) {
			if len(values) == 0 {
				return nil, io.EOF
			}
			value := values[0]
			values = values[1:]
			return value, nil
		}
	}
	// The reader finds separators only after a line feed, and drops a last line that has none if it just fills the buffer.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)) + "\n"
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(lines)))
	return func() ([]byte, error) {
		document, err := reader.Read()
		switch {
		case err != nil:
			return nil, err
		case bytes.Contains(document, []byte("<<:")):
			// Overriding a merged key is ordinary YAML, which strict conversion takes for a duplicate.
			return yaml.YAMLToJSON(document)
		}
		return yaml.YAMLToJSONStrict(document)
	}
}

// jsonObjects splits text that is nothing but JSON objects, one after another.
func jsonObjects(text []byte) (values []json.RawMessage, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || value[0] != '{' {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
}

func (m *Manifest) read(document []byte, topLevel bool) error {
	if string(document) == "null" {
		return nil
	}
	if document[0] != '{' {
		return errors.New("this is not a Kubernetes object, which has apiVersion, kind and metadata")
	}
	var head struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(document, &head); err != nil {
		return err
	}
	kind, name, given := KindNamed(head.Kind), head.Metadata.Name, head.GroupVersionKind()
	meant := slices.IndexFunc(Kinds, func(k Kind) bool { return strings.EqualFold(k.Kind, strings.TrimSpace(head.Kind)) })
	switch {
	case head.Kind == "":
		return errors.New("kind is missing")
	case head.APIVersion == "":
		return fmt.Errorf("%s %q: apiVersion is missing", head.Kind, name)
	case head.Kind == "List" && topLevel:
		return m.readList(document)
	case head.Kind == "List":
		return errors.New("a List cannot hold another")
	case meant >= 0 && Kinds[meant].Kind != head.Kind:
		return fmt.Errorf("kind %q must be spelt %s", head.Kind, Kinds[meant].Kind)
	case !kind.Authored || strings.Contains(given.Group, "."):
		m.Notices = append(m.Notices, fmt.Sprintf("%s %q was skipped: kind %s of %s is not simulated", head.Kind, name, head.Kind, head.APIVersion))
		return nil
	case given != kind.GroupVersionKind:
		return fmt.Errorf("%s %q: apiVersion must be %s, not %s", head.Kind, name, kind.GroupVersion(), head.APIVersion)
	}

	obj := kind.New()
	unknown, err := Decode(document, obj)
	if err == nil && len(unknown) > 0 {
		err = StrictError(unknown)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", head.Kind, name, err)
	}
	if owner := metav1.GetControllerOf(obj); owner != nil && head.Kind == KindPod {
		m.Notices = append(m.Notices, fmt.Sprintf("Pod %q was skipped: it belongs to %s %q", name, owner.Kind, owner.Name))
		return nil
	}
	if err := prepare(obj); err != nil {
		return err
	}
	m.objects = append(m.objects, obj)
	m.Notices = append(m.Notices, Notices(obj)...)
	return nil
}

func (m *Manifest) readList(document []byte) error {
	var list metav1.List
	unknown, err := kjson.UnmarshalStrict(document, &list)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return StrictError(unknown)
	}
	for i, item := range list.Items {
		if len(item.Raw) == 0 {
			continue
		}
		if err := m.read(item.Raw, false); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

// dropSuperseded keeps the last of the objects that have one name, as applying them in turn would.
func (m *Manifest) dropSuperseded() {
	last := map[Ref]Object{}
	for _, obj := range m.objects {
		ref := RefOf(obj)
		if last[ref] != nil {
			m.Notices = append(m.Notices, fmt.Sprintf("%s is defined more than once; the last definition counts", ref))
		}
		last[ref] = obj
	}
	m.objects = slices.DeleteFunc(m.objects, func(obj Object) bool { return last[RefOf(obj)] != obj })
}
