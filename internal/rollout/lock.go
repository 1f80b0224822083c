package rollout

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

const (
	// lockDuration is how long the lock of a run that was killed keeps the next one waiting.
	lockDuration = 3 * time.Minute
	renewAfter   = lockDuration / 3
	// lockPoll is short, so that a waiting run does not move a simulator's clock past a living holder's renewal.
	lockPoll = 5 * time.Second

	leasesPath       = "/apis/coordination.k8s.io/v1/namespaces/" + metav1.NamespaceSystem + "/leases"
	recordAnnotation = keyPrefix + "progress"
)

// lock is a pool's Lease. It exists while a run holds it, and after that only if there is work to carry on.
type lock struct {
	kubernetes *client.Kubernetes
	pool       api.Ref
	identity   string
	// lease is the Lease as it was last read or written, or nil if there is none.
	lease *coordinationv1.Lease
}

func newLock(k *client.Kubernetes, pool api.Ref) *lock {
	host, _ := os.Hostname() // it only helps people to find the holder
	return &lock{kubernetes: k, pool: pool, identity: host + "_" + strings.ToLower(rand.Text()[:8])}
}

func (l *lock) name() string { return "node-pool-" + strings.ToLower(l.pool.ID) }
func (l *lock) path() string { return leasesPath + "/" + l.name() }

func (l *lock) holder() string {
	if l.lease == nil {
		return ""
	}
	return ptr.Deref(l.lease.Spec.HolderIdentity, "")
}

func (l *lock) held() bool { return l.holder() == l.identity }

func (l *lock) renewed() time.Time { return ptr.Deref(l.lease.Spec.RenewTime, metav1.MicroTime{}).Time }

// read fetches the Lease, and returns its record.
func (l *lock) read(ctx context.Context) (r record, err error) {
	lease := &coordinationv1.Lease{}
	switch err := l.kubernetes.Get(ctx, l.path(), lease); {
	case apierrors.IsNotFound(err):
		l.lease = nil
		return r, nil
	case err != nil:
		return r, err
	}
	l.lease = lease
	if text := lease.Annotations[recordAnnotation]; text != "" && json.Unmarshal([]byte(text), &r) != nil {
		return r, fmt.Errorf("the annotation %s of the Lease %s/%s is damaged; check the pool's count, and delete the Lease",
			recordAnnotation, lease.Namespace, lease.Name)
	}
	return r, nil
}

// awaitFree returns the record once nobody holds the lock. A holder that does not renew it is taken to be dead when
// it expires. One that does is alive, and that is an error.
func (l *lock) awaitFree(ctx context.Context, c *client.Client, log func(string)) (record, error) {
	r, err := l.read(ctx)
	if err != nil || l.holder() == "" {
		return r, err
	}
	holder, renewed := l.holder(), l.renewed()
	// The holder's clock may be ahead of ours, and a whole duration without a renewal settles it.
	giveUpAt := client.Elapsed(ctx) + min(lockDuration, renewed.Add(lockDuration).Sub(client.Now(ctx)))
	for round := 0; client.Elapsed(ctx) < giveUpAt; round++ {
		log(fmt.Sprintf("Waiting for the lock of %s to expire", holder))
		if err := c.Wait(ctx, client.Wait{Round: round, Limit: lockPoll}); err != nil {
			return r, err
		}
		if r, err = l.read(ctx); err != nil || l.holder() == "" {
			return r, err
		}
		if l.holder() != holder || !l.renewed().Equal(renewed) {
			return r, l.lockedError()
		}
	}
	return r, nil
}

func (l *lock) lockedError() error {
	cause := fmt.Sprintf("another roll or drain holds its lock, from %s", l.holder())
	if l.holder() == "" {
		cause = "its lock was taken over or deleted meanwhile"
	}
	return &StoppedError{Reason: Locked, Pool: l.pool.Name, cause: cause}
}

// save takes or renews the lock, and stores the record. It fails if anyone else has written the Lease since.
func (l *lock) save(ctx context.Context, r record) error { return l.write(ctx, r, l.identity) }

// renewIfDue keeps the lock from expiring.
func (l *lock) renewIfDue(ctx context.Context, r record) error {
	if !l.held() || client.Now(ctx).Sub(l.renewed()) < renewAfter {
		return nil
	}
	return l.save(ctx, r)
}

// release gives the lock up, and leaves the record for the next run.
func (l *lock) release(ctx context.Context, r record) error { return l.write(ctx, r, "") }

func (l *lock) write(ctx context.Context, r record, holder string) error {
	r.Evicted = r.Evicted[:min(len(r.Evicted), maxRecordedWorkloads)]
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name(), Namespace: metav1.NamespaceSystem}}
	request := client.KubernetesRequest{Method: http.MethodPost, Path: leasesPath}
	if l.lease != nil {
		lease, request.Method, request.Path = l.lease.DeepCopy(), http.MethodPut, l.path()
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, recordAnnotation, string(text))
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity:       &holder,
		LeaseDurationSeconds: new(int32(lockDuration / time.Second)),
		RenewTime:            &metav1.MicroTime{Time: client.Now(ctx)},
	}
	request.Body = lease

	written := &coordinationv1.Lease{}
	err = l.kubernetes.Do(ctx, request, written)
	if err == nil {
		l.lease = written
	}
	if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsNotFound(err) {
		return err
	}
	// The conflict may be with a write of our own whose answer was lost.
	switch _, err := l.read(ctx); {
	case err != nil:
		return err
	case l.lease != nil && l.holder() == holder && l.lease.Annotations[recordAnnotation] == string(text):
		return nil
	case l.held():
		return l.write(ctx, r, holder)
	}
	return l.lockedError()
}

// remove deletes the Lease, unless someone else has taken it over.
func (l *lock) remove(ctx context.Context) error {
	if _, err := l.read(ctx); err != nil || !l.held() {
		return err
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &l.lease.ResourceVersion}}
	err := l.kubernetes.Do(ctx, client.KubernetesRequest{Method: http.MethodDelete, Path: l.path(), Body: options}, nil)
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	l.lease = nil
	return nil
}
