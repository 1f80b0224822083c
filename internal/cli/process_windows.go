package cli

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

// linkSelf copies, because a symbolic link needs a privilege on Windows.
func linkSelf(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "crusoe.exe"), program, 0o755)
}

// runForwardingSignals only has to outlive an interrupt: the console sends it to the child too.
func runForwardingSignals(child *exec.Cmd) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	return child.Run()
}

func statusOf(state *os.ProcessState) exitStatus { return exitStatus(state.ExitCode()) }
