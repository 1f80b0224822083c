package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"terraform-provider-crusoe/internal/api"
)

// manifestExtensions are those that kubectl takes from a folder.
var manifestExtensions = []string{".yaml", ".yml", ".json"}

// readManifests reads files, the manifests in folders, and stdin for "-", in the order given.
func readManifests(paths []string, recursive bool) ([]api.ManifestFile, error) {
	var files []api.ManifestFile
	size := 0
	for _, path := range paths {
		names, err := manifestsAt(path, recursive)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			text, err := readLimited(name)
			if err != nil {
				return nil, err
			}
			if size += len(text); size > api.MaxBodyBytes {
				return nil, fmt.Errorf("with %s, the files are over the limit of 4 MiB for one command", name)
			}
			files = append(files, api.ManifestFile{Name: name, Content: text})
		}
	}
	return files, nil
}

// manifestsAt lists the manifests of a folder by name. Any other path is returned as it is.
func manifestsAt(path string, recursive bool) ([]string, error) {
	if path == "-" || !isDir(path) {
		return []string{path}, nil
	}
	var names []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !recursive:
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(name))):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the folder %s: %w", path, err)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the folder %s has no %s file; -R looks in its subfolders too", path, join(manifestExtensions))
	}
	return names, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// readPublicKey returns "" for no file. A private key is refused here, before it could be sent anywhere.
func readPublicKey(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the read below reports the path
		path = filepath.Join(home, rest)
	}
	raw, err := readLimited(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err == nil {
		err = api.CheckSSHKey(string(text))
	}
	if errors.Is(err, api.ErrKeyBody) {
		warn(err.Error())
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return api.CleanSSHKey(string(text)), nil
}

// readLimited reads a file, or stdin for "-", and stops at the size that no request may exceed.
func readLimited(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	text, err := io.ReadAll(io.LimitReader(file, api.MaxBodyBytes+1))
	if len(text) > api.MaxBodyBytes {
		return nil, fmt.Errorf("%s is over the limit of 4 MiB", path)
	}
	return text, err
}
