package kubeapi

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-crusoe/internal/kube"
)

func (q *request) wantsTable() bool { return strings.Contains(q.Header.Get("Accept"), "as=Table") }

func (q *request) table(c *kube.Cluster, version string, objects ...kube.Object) *metav1.Table {
	table := &metav1.Table{ListMeta: metav1.ListMeta{ResourceVersion: version}, Rows: []metav1.TableRow{}}
	table.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("Table"))
	for priority, names := range strings.Split(q.kind.Columns, ";") {
		for name := range strings.SplitSeq(names, ",") {
			column := metav1.TableColumnDefinition{Name: name, Type: "string", Priority: int32(priority)}
			if name == "Name" {
				column.Format = "name"
			}
			table.ColumnDefinitions = append(table.ColumnDefinitions, column)
		}
	}
	for _, obj := range objects {
		var included runtime.Object = obj
		if q.query.Get("includeObject") != string(metav1.IncludeObject) {
			included = meta.AsPartialObjectMetadata(obj)
			included.GetObjectKind().SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
		}
		row := metav1.TableRow{Cells: c.Cells(obj), Object: runtime.RawExtension{Object: included}}
		table.Rows = append(table.Rows, row)
	}
	return table
}
