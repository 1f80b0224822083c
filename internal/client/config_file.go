package client

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// configFile is ~/.crusoe/config, which Crusoe's own tools read too.
type configFile struct {
	// profile is the default profile, used when no argument or environment variable names one.
	profile  string
	profiles map[string]profile
}

type profile struct {
	AccessKeyID      string `toml:"access_key_id"`
	SecretKey        string `toml:"secret_key"`
	DefaultProject   string `toml:"default_project"`
	SSHPublicKeyFile string `toml:"ssh_public_key_file"`
}

// configEntry is a top-level entry of the file: a profile's table, or a plain value such as that of "profile".
type configEntry struct {
	profile
	value *string
}

func (e *configEntry) UnmarshalText(text []byte) error {
	e.value = new(string(text))
	return nil
}

func readConfigFile() (configFile, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return configFile{}, nil //nolint:nilerr // whoever has no home has no file
	}
	path := filepath.Join(home, ".crusoe", "config")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return configFile{}, nil
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err != nil {
		return configFile{}, err
	}
	var entries map[string]configEntry
	if err := toml.Unmarshal(text, &entries); err != nil {
		return configFile{}, malformedConfig(path, err)
	}
	file := configFile{profiles: map[string]profile{}}
	for name, entry := range entries {
		if entry.value == nil {
			file.profiles[name] = entry.profile
		} else if name == "profile" {
			file.profile = *entry.value
		}
	}
	return file, nil
}

// tomlCauses translates the TOML decoder's errors. Their own text is never shown, as it may quote a secret.
var tomlCauses = []struct{ clue, cause string }{
	{"already", "a key or a profile is given twice"},
	{"UTF-8", "the file must be saved as UTF-8"},
	{"U+00C2", "a space is a non-breaking one, as pasted from a web page"}, // the first of its two bytes
	{"U+000D", "lines must end in LF or CRLF"},
	{"escape", `a backslash in "double quotes" starts an escape; put a Windows path in 'single quotes'`},
	{"new lines", "a closing quote is missing"},
	{"terminated", "a closing quote is missing"},
	{"]", "a profile's name must be one word in [brackets]"},
	{"key", `a line must be [profile] or key = "value"`},
	{"cannot decode", "the value must be a string in quotes"},
}

func malformedConfig(path string, err error) error {
	cause := "the value must be a string in quotes, with nothing after it"
	for _, c := range tomlCauses {
		if strings.Contains(err.Error(), c.clue) {
			cause = c.cause
			break
		}
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		return fmt.Errorf("%s is not valid at line %d: %s", path, line, cause)
	}
	return fmt.Errorf("%s is not valid: %s", path, cause)
}
