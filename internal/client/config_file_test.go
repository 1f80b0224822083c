package client_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/client"
)

func TestAMalformedConfigGivesTheLineAndTheCause(t *testing.T) {
	for third, cause := range map[string]string{
		`secret_key = ` + secret:              "in quotes",
		`secret_key = 12345`:                  "in quotes",
		`secret_key = ["` + secret + `"]`:     "in quotes",
		`secret_key = "a" ` + secret:          "nothing after it",
		`secret_key = “` + secret + `”`:       "in quotes",
		`secret_key = "` + secret:             "closing quote",
		`secret_key = '` + secret:             "closing quote",
		`secret_key: "` + secret + `"`:        `key = "value"`,
		secret:                                `key = "value"`,
		`access_key_id = "` + secret + `"`:    "given twice",
		`[default]`:                           "given twice",
		`[profile work]`:                      "[brackets]",
		"secret_key =\u00a0\"a\"":             "non-breaking",
		"secret_key = \"a\"\rb = 1":           "CRLF",
		`[work`:                               "[brackets]",
		`ssh_public_key_file = "C:\Users\me"`: "single quotes",
		"default_project = \"caf\xe9\"":       "UTF-8",
	} {
		home(t, "[default]\naccess_key_id = \"id\"\n"+third+"\n", nil)
		_, err := client.Resolve(client.Arguments{})
		got := fmt.Sprint(err)
		if !strings.Contains(got, "line 3") || !strings.Contains(got, cause) || strings.Contains(got, secret) {
			t.Errorf("%s: got %s, want line 3 and %s", third, got, cause)
		}
	}
}

func TestAConfigMayHoldWhatWeDoNotRead(t *testing.T) {
	home(t, "debug = true\nretries = 3\n[default]\ndefault_project = \"ml\"\ntags = [1]\n[default.more]\na = 1\n", nil)
	if s, err := client.Resolve(client.Arguments{}); err != nil || s.Project != "ml" {
		t.Errorf("got %q, %v", s.Project, err)
	}
}
