package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"
)

const (
	// statusInterrupted is the status that shells give a command that Ctrl-C ended.
	statusInterrupted = 130
	// interruptGrace is how long a command on the simulator has to stop by itself.
	interruptGrace = 500 * time.Millisecond
)

var (
	errInterrupted    = errors.New("interrupted")
	errRequestDropped = fmt.Errorf("%w; a request that had not finished changed nothing", errInterrupted)
)

// runInterruptibly runs a command with a context that Ctrl-C ends. A second Ctrl-C ends the process.
//
// On the simulator, a command that does not stop in time is left behind for the process to exit.
// That loses nothing, since the world only changes by whole transactions. Against a real API the
// command is waited for, as it may be finding out what became of a write.
func (a *app) runInterruptibly(ctx context.Context, simulated bool, run func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	finished := make(chan error, 1)
	go func() { finished <- run(ctx) }()
	select {
	case err := <-finished:
		if ctx.Err() == nil {
			return err
		}
		return interruption(err)
	case <-ctx.Done():
	}
	stop()
	var giveUp <-chan time.Time
	if simulated {
		giveUp = time.After(interruptGrace)
	}
	select {
	case err := <-finished:
		return interruption(err)
	case <-giveUp:
		a.abandoned = true
		if isTerminal(os.Stderr) {
			fmt.Fprint(os.Stderr, clearLine)
		}
		return errRequestDropped
	}
}

// interruption returns the error to report for a command that ended with err after Ctrl-C.
func interruption(err error) error {
	if err == nil || errors.Is(err, errInterrupted) {
		return err
	}
	return errRequestDropped
}
