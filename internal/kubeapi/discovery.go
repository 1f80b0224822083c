package kubeapi

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"terraform-provider-crusoe/internal/kube"
)

var metricsVersion = schema.GroupVersion{Group: "metrics.k8s.io", Version: "v1beta1"}

func groupVersions() []schema.GroupVersion {
	var all []schema.GroupVersion
	for _, kind := range kube.Kinds {
		all = append(all, kind.GroupVersion())
	}
	return append(slices.Compact(all), metricsVersion)
}

func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return "apis/" + gv.String()
}

// describe returns the document at a path that describes the API itself, or nil.
func (h handler) describe(path string) any {
	switch path {
	case "version":
		release := strings.TrimPrefix(h.version, "v")
		major, rest, _ := strings.Cut(release, ".")
		minor, _, _ := strings.Cut(rest, ".")
		return version.Info{Major: major, Minor: minor, GitVersion: "v" + release, Platform: "linux/amd64"}
	case "api":
		return metav1.APIVersions{TypeMeta: metav1.TypeMeta{Kind: "APIVersions"}, Versions: []string{"v1"}}
	case "apis":
		return groupList()
	case "openapi/v3":
		return openAPIIndex()
	}
	for _, gv := range groupVersions() {
		switch path {
		case pathOf(gv):
			return resourceList(gv)
		case "openapi/v3/" + pathOf(gv):
			return openAPIDocument(gv)
		}
	}
	return nil
}

func groupList() metav1.APIGroupList {
	list := metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}}
	for _, gv := range groupVersions() {
		if gv.Group != "" {
			only := metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: gv.Version}
			list.Groups = append(
				list.Groups,
				metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{only}, PreferredVersion: only},
			)
		}
	}
	return list
}

func resourceList(gv schema.GroupVersion) metav1.APIResourceList {
	list := metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: gv.String(),
	}
	for _, kind := range kube.Kinds {
		switch {
		case kind.GroupVersion() == gv:
			list.APIResources = append(list.APIResources, resourcesOf(kind)...)
		case gv == metricsVersion && measured(kind.Kind):
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name:       kind.Resource().Resource,
				Kind:       kind.Kind + "Metrics",
				Namespaced: kind.Namespaced,
				Verbs:      []string{"get", "list"},
			})
		}
	}
	return list
}

func resourcesOf(kind kube.Kind) []metav1.APIResource {
	main := metav1.APIResource{
		Name:         kind.Resource().Resource,
		SingularName: strings.ToLower(kind.Kind),
		Kind:         kind.Kind,
		Namespaced:   kind.Namespaced,
		ShortNames:   kind.ShortNames,
		Verbs:        []string{"get", "list", "watch"},
	}
	if kind.Authored {
		main.Verbs = append(main.Verbs, "create")
	}
	if kind.Authored || kind.Kind == kube.KindNode {
		main.Verbs = append(main.Verbs, "update", "patch", "delete")
	}
	if kind.Kind == kube.KindPod || kind.Group == "apps" || kind.Group == "batch" {
		main.Categories = []string{"all"}
	}
	sub := func(name, group, kind string, verbs ...string) metav1.APIResource {
		return metav1.APIResource{
			Name:       main.Name + "/" + name,
			Namespaced: true,
			Group:      group,
			Version:    "v1",
			Kind:       kind,
			Verbs:      verbs,
		}
	}
	switch {
	case kind.Kind == kube.KindPod:
		// Without this, kubectl drain deletes pods and so ignores their budgets.
		return []metav1.APIResource{main, sub("eviction", "policy", "Eviction", "create")}
	case scalable(kind.Kind):
		return []metav1.APIResource{main, sub("scale", "autoscaling", "Scale", "get", "patch", "update")}
	}
	return []metav1.APIResource{main}
}
