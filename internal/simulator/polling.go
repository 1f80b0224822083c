package simulator

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
	"terraform-provider-crusoe/internal/store"
)

// EnvPolling names the directory of the Polling that the children of `sim exec` share.
const EnvPolling = "CRUSOE_SIM_POLLING"

const (
	// pollRepeats is how often the same question must be asked of the same world to count as polling.
	pollRepeats = 3
	// longestSkip is the most time that one poll passes, so that a loop which counts its tries still gives up.
	longestSkip = time.Minute
)

// The files that tell the sleep of SleepScript what came before it.
const (
	movedFile   = "moved"
	waitingFile = "waiting"
)

// Polling lets a script that polls for a change see one, in a world whose clock is held. Once it has asked the same
// thing several times, with no change between, each further time moves the clock towards the next event.
//
// Its state is in files, since kubectl asks through a server while each crusoe command opens the world itself.
// A nil Polling does nothing.
type Polling struct {
	sim *Simulator
	dir string
}

// Polling keeps its state in a directory that is the script's own.
func (s *Simulator) Polling(dir string) *Polling { return &Polling{s, dir} }

// InheritedPolling returns that of the `sim exec` on this world that started this process, or nil.
func (s *Simulator) InheritedPolling() *Polling {
	if dir := os.Getenv(EnvPolling); dir != "" && s.inheritedKubeAddress() != "" {
		return s.Polling(dir)
	}
	return nil
}

// Asked is called before a read is answered. The question is any text that is the same for the same read.
func (p *Polling) Asked(ctx context.Context, question string) error {
	if p == nil {
		return nil
	}
	var now time.Time
	var due bool
	err := p.sim.view(ctx, func(w *engine.World, _ store.Tx) error {
		now, due = w.Now(), w.AnythingDue()
		return nil
	})
	if err != nil {
		return err
	}

	name := fmt.Sprintf("%x", sha256.Sum256([]byte(question)))
	var askedAt int64
	var times int
	text, _ := os.ReadFile(filepath.Join(p.dir, name)) // there is none the first time
	if _, err := fmt.Sscan(string(text), &askedAt, &times); err != nil || askedAt != now.Unix() && !p.movedTo(now) {
		times = 0
	}
	times++
	if due && times >= pollRepeats {
		if now, err = p.skip(ctx, now); err != nil {
			return err
		}
	}
	if due || times >= pollRepeats {
		err = p.write(waitingFile, "")
	}
	return errors.Join(err, p.write(name, fmt.Sprint(now.Unix(), times)))
}

func (p *Polling) skip(ctx context.Context, from time.Time) (now time.Time, err error) {
	err = p.sim.update(ctx, func(w *engine.World) error {
		_, err := w.Wait(api.WaitRequest{Since: from, Seconds: int64(longestSkip / time.Second), Pods: true})
		now = w.Now()
		return err
	})
	if err != nil {
		return now, err
	}
	return now, errors.Join(p.write("clock", api.Timestamp(now)), p.write(movedFile, ""))
}

// movedTo reports whether it was polling that brought the clock here, as by another question of the same loop.
func (p *Polling) movedTo(now time.Time) bool {
	text, _ := os.ReadFile(filepath.Join(p.dir, "clock"))
	return string(text) == api.Timestamp(now)
}

// Changed is called for a write, after which no question is a repeat.
func (p *Polling) Changed() {
	if p != nil {
		_ = os.RemoveAll(p.dir) // at worst the clock moves a poll early
	}
}

func (p *Polling) write(name, text string) error {
	return errors.Join(os.MkdirAll(p.dir, 0o700), os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

// note takes in a request to a cluster's Kubernetes API, whose path has lost its prefix.
func (p *Polling) note(r *http.Request, clusterID string) error {
	switch {
	case r.Method == http.MethodGet && (!isForObjects(r) || r.URL.Query().Has("watch")):
		return nil
	case r.Method == http.MethodGet, strings.HasSuffix(r.URL.Path, "/eviction"): // which is repeated only if refused
		return p.Asked(r.Context(), clusterID+r.URL.RequestURI())
	}
	p.Changed()
	return nil
}

// SleepScript is a shell script to stand in for the program sleep, whose quoted path is given. A sleep in a polling
// loop ends at once if the clock has just moved, and otherwise within a second. Any other is real.
func SleepScript(quotedSleep string) string {
	return fmt.Sprintf(`#!/bin/sh
if [ -e "$%[1]s/%[2]s" ]; then
  rm -f "$%[1]s/%[2]s" "$%[1]s/%[3]s"
  exit 0
elif [ -e "$%[1]s/%[3]s" ]; then
  rm -f "$%[1]s/%[3]s"
  case "$1" in [1-9]*) set -- 1 ;; esac
fi
exec %[4]s "$@"
`, EnvPolling, movedFile, waitingFile, quotedSleep)
}
