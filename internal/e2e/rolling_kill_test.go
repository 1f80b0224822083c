//go:build unix

package e2e_test

import (
	"bytes"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
)

// This runs over sockets, so with the cluster's credentials and TLS. Terraform and the provider are killed in the
// second round of the very apply that adds the argument, so that state knows nothing of it.
func TestAKilledRollIsCarriedOnByTheNextApply(t *testing.T) {
	gpu := pool.With("version", newVersion, "update_settings", "{ allow_scale_down = true }")
	f := newFullFleet(t, gpu, 8)
	old, world := f.pool(), f.world()
	world.Serve()
	var deletes atomic.Int32
	doomed := make(chan struct{})
	f.remote(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && deletes.Add(1) == 2 {
			close(doomed)
			<-r.Context().Done()
			return
		}
		forward(world, w, r, bytes.Clone)
	})

	f.configure(gpu.With("version", upgradedVersion, "rolling_update", "{}"))
	cmd := f.command(apply)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	acctest.Must(t, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-doomed:
		acctest.Must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
		<-ended
	case err := <-ended:
		t.Fatalf("the apply ended by itself: %v", err)
	}
	if count := f.pool().Count; count != 4 {
		t.Fatalf("the count is %d, so there is no surge to hide", count)
	}

	f.run(apply+" -refresh-only", "A roll is unfinished")
	f.wantInState("instance_count", "3")
	f.run(apply, "replaces 2 outdated nodes")
	f.wantRolled(old, 3)
	f.wantInState("instance_count", "3")
	f.wantBudgetHeld(16)
	if most := f.mostVMs(); most != 4 {
		t.Errorf("%d VMs ran at once", most)
	}
}
