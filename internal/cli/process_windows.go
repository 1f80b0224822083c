package cli

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
)

const exeSuffix = ".exe"

func defaultPluginDir(string) string {
	return filepath.Join(os.Getenv("APPDATA"), "terraform.d", "plugins")
}

// linkProgram copies, because a symbolic link needs a privilege on Windows.
func linkProgram(program, path string) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o755)
}

// runForwardingSignals ignores interrupts while the child runs, because the console sends them to the child too.
func runForwardingSignals(child *exec.Cmd) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	return child.Run()
}

func statusOf(state *os.ProcessState) exitStatus { return exitStatus(state.ExitCode()) }
