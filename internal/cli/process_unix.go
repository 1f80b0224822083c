//go:build unix

package cli

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

const exeSuffix = ""

func defaultPluginDir(home string) string { return filepath.Join(home, ".terraform.d", "plugins") }

func linkProgram(program, path string) error { return os.Symlink(program, path) }

// runForwardingSignals runs a child that must get each signal exactly once, because on a second interrupt
// Terraform stops without saving. A terminal signals the child itself. Without a terminal the child gets a
// process group of its own, and we pass signals on.
func runForwardingSignals(child *exec.Cmd) error {
	terminal := isTerminal(os.Stdin) || isTerminal(os.Stdout) || isTerminal(os.Stderr)
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: !terminal}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals { // a child that has just ended needs no signal, so errors mean nothing
			switch {
			case !terminal:
				_ = syscall.Kill(-child.Process.Pid, s.(syscall.Signal))
			case s != syscall.SIGINT && s != syscall.SIGQUIT:
				_ = child.Process.Signal(s)
			}
		}
	}()
	return child.Wait()
}

// statusOf follows the shell: a process that a signal ended has 128 plus its number.
func statusOf(state *os.ProcessState) exitStatus {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitStatus(128 + int(status.Signal()))
	}
	return exitStatus(state.ExitCode())
}
