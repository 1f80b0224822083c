package controller

import (
	"cmp"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/kube/object"
)

// CronJobKind is stored, and starts no Job: a schedule would keep a world from ever coming to rest.
var CronJobKind = object.Kind{
	GroupVersionKind: batchv1.SchemeGroupVersion.WithKind(object.KindCronJob),
	Empty:            &batchv1.CronJob{},
	ShortNames:       []string{"cj"},
	Namespaced:       true,
	Authored:         true,
	Default:          defaultCronJob,
	Validate:         validateCronJob,
	Columns:          "Name,Schedule,Timezone,Suspend,Active,Last Schedule,Age;Containers,Images",
	Cells:            cronJobCells,
}

func defaultCronJob(obj object.Object) {
	cron := obj.(*batchv1.CronJob)
	cron.Status = batchv1.CronJobStatus{}
	cron.Spec.ConcurrencyPolicy = cmp.Or(cron.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	object.SetDefault(&cron.Spec.Suspend, false)
	defaultPodSpec(&cron.Spec.JobTemplate.Spec.Template.Spec)
}

func validateCronJob(p *object.Problems, obj object.Object) {
	spec := &obj.(*batchv1.CronJob).Spec
	p.Metadata(obj, apivalidation.NameIsDNSSubdomain)
	if spec.Schedule == "" {
		p.Add(field.Required(specPath.Child("schedule"), ""))
	}
	p.Template(specPath.Child("jobTemplate", "spec", "template"), &spec.JobTemplate.Spec.Template,
		corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
}

func cronJobCells(obj object.Object, now time.Time) []any {
	const none = "<none>"
	cron := obj.(*batchv1.CronJob)
	suspended := "False"
	if ptr.Deref(cron.Spec.Suspend, false) {
		suspended = "True"
	}
	containers, images := object.ContainerCells(&cron.Spec.JobTemplate.Spec.Template)
	return []any{
		cron.Name, cron.Spec.Schedule, ptr.Deref(cron.Spec.TimeZone, none), suspended, 0, none,
		object.Age(cron, now), containers, images,
	}
}
