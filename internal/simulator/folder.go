package simulator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"terraform-provider-crusoe/internal/store"
)

const (
	ignoreFile     = ".gitignore"
	keysFile       = "keys.json"
	addressFile    = "kube-address"
	kubeconfigFile = "sim-kubeconfig"
)

func ownFiles() []string {
	return append([]string{keysFile, addressFile, kubeconfigFile}, store.Files...)
}

// ignoreList names each file, rather than all, because the directory may hold the user's files too.
func ignoreList() string { return "/" + strings.Join(append(ownFiles(), ignoreFile), "\n/") + "\n" }

func (s *Simulator) path(name string) string { return filepath.Join(s.dir, name) }

// Kubeconfig is a kubeconfig file that belongs to this world.
func (s *Simulator) Kubeconfig() string { return s.path(kubeconfigFile) }

func (s *Simulator) makeDir() error {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	if _, err := os.Lstat(s.path(ignoreFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(s.path(ignoreFile), []byte(ignoreList()), 0o644)
}

// Reset removes the simulator's own files, and the directory if nothing else is in it.
func (s *Simulator) Reset() error {
	names := ownFiles()
	if text, _ := os.ReadFile(s.path(ignoreFile)); string(text) == ignoreList() {
		names = append(names, ignoreFile)
	}
	if err := s.remove(names); err != nil {
		return err
	}
	if info, err := os.Lstat(s.dir); err == nil && info.IsDir() {
		_ = os.Remove(s.dir) // fails, as it should, if the user keeps files there
	}
	return nil
}

func (s *Simulator) remove(names []string) error {
	errs := []error{s.store.Close()}
	for _, name := range names {
		if err := os.Remove(s.path(name)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
