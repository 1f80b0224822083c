package cli

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
)

const (
	programName = "terraform-provider-crusoe"
	// localSource is the provider's address in required_providers, when it is installed and not downloaded.
	localSource = "terraform.local/cmk/crusoe"
	// unreleasedVersion is what a build without a version installs as. Terraform takes nothing lower.
	unreleasedVersion = "0.0.1"
)

// installation is where install put things.
type installation struct {
	Source   string `json:"source"`
	Version  string `json:"version"`
	Provider string `json:"provider"`
	Command  string `json:"command"`
}

func (a *app) install() *cobra.Command {
	var pluginDir, binDir string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Put this program where terraform init finds it, and link it as the crusoe command",
		Long: "Copy this program into the local plugin folder of Terraform and OpenTofu, as " + localSource + ",\n" +
			"and link the copy as crusoe. If another program has that name, the link is crusoe-sim.",
		Example: "  ./" + programName + "_v* install\n  crusoe install --bin-dir /usr/local/bin",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			home, err := os.UserHomeDir()
			if err != nil && (pluginDir == "" || binDir == "") {
				return fmt.Errorf("%w; give --plugin-dir and --bin-dir", err)
			}
			return a.installInto(cmp.Or(pluginDir, defaultPluginDir(home)), cmp.Or(binDir, filepath.Join(home, ".local/bin")))
		},
	}
	cmd.Flags().StringVar(&pluginDir, "plugin-dir", "", "folder of providers (default ~/.terraform.d/plugins)")
	cmd.Flags().StringVar(&binDir, "bin-dir", "", "folder for the command (default ~/.local/bin)")
	return cmd
}

func (a *app) installInto(pluginDir, binDir string) (err error) {
	done := installation{Source: localSource, Version: a.version}
	if done.Version == "dev" {
		done.Version = unreleasedVersion
	}
	packageDir := filepath.Join(pluginDir, localSource, done.Version, runtime.GOOS+"_"+runtime.GOARCH)
	if done.Provider, err = filepath.Abs(filepath.Join(packageDir, programName+"_v"+done.Version+exeSuffix)); err != nil {
		return err
	}
	if done.Command, err = commandPath(binDir); err != nil {
		return err
	}
	if err := copySelf(done.Provider); err != nil {
		return fmt.Errorf("installing the provider: %w", err)
	}
	if err := replaceLink(done.Provider, done.Command); err != nil {
		return fmt.Errorf("linking the command: %w", err)
	}
	if _, err := exec.LookPath(filepath.Base(done.Command)); err != nil {
		warn(filepath.Dir(done.Command) + " is not on PATH; add it to use the command")
	}
	return a.show(done, func() {
		printf("Installed the provider %s %s: %s\n", done.Source, done.Version, done.Provider)
		printf("Installed the command: %s\n", done.Command)
	})
}

// commandPath chooses a name that neither replaces nor hides another program. Crusoe's own command line is
// crusoe too, and a runbook that reached the wrong one would act on the wrong cloud.
func commandPath(binDir string) (string, error) {
	binDir, err := filepath.Abs(binDir)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"crusoe", "crusoe-sim"} {
		path := filepath.Join(binDir, name+exeSuffix)
		onPath, _ := exec.LookPath(name)
		other := cmp.Or(otherProgram(path), otherProgram(onPath))
		if other == "" {
			return path, nil
		}
		warn(fmt.Sprintf("%s is another program, so the command is not named %s", other, name))
	}
	return "", errors.New("the command has no free name; nothing was installed")
}

// otherProgram returns the path, unless nothing is there or a build of this program is.
func otherProgram(path string) string {
	info, err := buildinfo.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Path == programName {
		return ""
	}
	return path
}

// copySelf replaces the file in one step, since Terraform or this very command may be running it.
func copySelf(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, program) {
		return os.Chmod(path, 0o755)
	} else if err == nil {
		warn("this replaces another build of the same version; where that was used, " +
			"remove the provider from .terraform.lock.hcl and run terraform init again")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Terraform hashes the provider's whole folder, so the temporary file is written outside it.
	unfinished := fmt.Sprint(filepath.Dir(path), ".", os.Getpid())
	defer os.Remove(unfinished)
	if err := os.WriteFile(unfinished, program, 0o755); err != nil {
		return err
	}
	return os.Rename(unfinished, path)
}

func replaceLink(program, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return linkProgram(program, path)
}

// linkSelf makes this program available as crusoe in a directory.
func linkSelf(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return linkProgram(self, filepath.Join(dir, "crusoe"+exeSuffix))
}
