package client_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/client"
)

const (
	secret = "aHVudGVyMg"
	config = "profile = \"work\"\n\n[default]\ndefault_project = \"home\"\n\n[work]\naccess_key_id = \"id\"\nsecret_key = \"" + secret + "\"\ndefault_project = \"ml\"\n"
	remote = "https://api.example.com/v1"
)

// home gives the test a home with this configuration file, and no Crusoe variables but those given.
func home(t *testing.T, file string, env map[string]string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for _, name := range []string{client.EnvSimulatorDir, client.EnvEndpoint, client.EnvProfile, client.EnvProject, client.EnvAccessKeyID, client.EnvSecretKey} {
		t.Setenv(name, env[name])
	}
	if file != "" {
		_ = os.Mkdir(filepath.Join(dir, ".crusoe"), 0o700)
		if err := os.WriteFile(filepath.Join(dir, ".crusoe", "config"), []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestResolve(t *testing.T) {
	type env = map[string]string
	for name, c := range map[string]struct {
		file string
		env  env
		args client.Arguments
		want string // directory|endpoint|project|warning, or part of the error
	}{
		"nothing":                     {want: ".crusoe-sim|||false"},
		"credentials alone":           {file: config, want: ".crusoe-sim||ml|true"},
		"a directory beats endpoints": {file: config, env: env{client.EnvSimulatorDir: "w"}, args: client.Arguments{Endpoint: remote}, want: "w||ml|false"},
		"a profile's keys":            {file: config, env: env{client.EnvEndpoint: remote + "/"}, want: "|" + remote + "|ml|false"},
		"saved on Windows":            {file: "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n"), args: client.Arguments{Endpoint: remote}, want: "|" + remote + "|ml|false"},
		"argument over variable":      {file: config, env: env{client.EnvProject: "b"}, args: client.Arguments{Project: "a"}, want: ".crusoe-sim||a|true"},
		"variable over file":          {file: config, env: env{client.EnvProfile: "default"}, want: ".crusoe-sim||home|false"},
		"any profile in simulation":   {args: client.Arguments{Profile: "prod"}, want: ".crusoe-sim|||false"},
		"loopback, with no path":      {file: config, args: client.Arguments{Endpoint: "http://[::1]:80"}, want: "|http://[::1]:80/v1|ml|false"},
		"plain http":                  {file: config, args: client.Arguments{Endpoint: "http://api.example.com/v1"}, want: "must use https"},
		"password in the URL":         {file: config, args: client.Arguments{Endpoint: "https://me:" + secret + "@api.example.com"}, want: "no user"},
		"no keys":                     {args: client.Arguments{Endpoint: remote}, want: "needs credentials"},
		"half a key":                  {file: config, env: env{client.EnvAccessKeyID: "other"}, args: client.Arguments{Endpoint: remote}, want: "needs credentials"},
		"bad secret":                  {env: env{client.EnvAccessKeyID: "id", client.EnvSecretKey: secret + "!"}, args: client.Arguments{Endpoint: remote}, want: "not base64url"},
		"misspelt profile":            {file: config, args: client.Arguments{Endpoint: remote, Profile: "worc"}, want: "nearest: work"},
		"profile in another case":     {file: strings.Replace(config, `"work"`, `"Work"`, 1), want: "nearest: work"},
		"unquoted secret":             {file: "[default]\nsecret_key = " + secret, want: "line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			home(t, c.file, c.env)
			s, err := client.Resolve(c.args)
			got := fmt.Sprintf("%s|%s|%s|%t", s.SimulatorDir, s.Endpoint, s.Project, s.IdleCredentials)
			if err != nil {
				got = err.Error()
			}
			if got != c.want && (err == nil || !strings.Contains(got, c.want)) || strings.Contains(got, secret) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
