package managed_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/validate"
)

func TestDiagnosticsEscapeControlCharacters(t *testing.T) {
	const text = "red\x1b[31m\r\u009b"
	var diags diag.Diagnostics
	managed.Succeeded(&diags, "read "+text, errors.New(text), text)
	managed.Warner{Diags: &diags, Subject: text}.Warn("", "On the resource", text)
	managed.Warner{Diags: &diags, Subject: text}.Warnf("type", "On an attribute", "the API says %s", text)
	managed.RejectTakenName(&diags, "node pool", text, api.Ref{ID: text, Name: text})
	validate.Reject(&diags, "name", "name", errors.New(text))
	if len(diags) != 5 {
		t.Fatalf("got %v", diags)
	}
	for _, d := range diags {
		if strings.ContainsAny(d.Summary()+d.Detail(), "\x1b\r\u009b") || !strings.Contains(d.Detail(), `\u001b[31m`) {
			t.Errorf("got %q, %q", d.Summary(), d.Detail())
		}
	}
}

func TestAnErrorBecomesASentence(t *testing.T) {
	for text, want := range map[string]string{
		"the pool is busy":       "The pool is busy.",
		"ssh_key is not set.":    "ssh_key is not set.",
		"échec de la passerelle": "Échec de la passerelle.",
		"one\n\ttwo":             "One\n\ttwo.",
	} {
		var diags diag.Diagnostics
		if managed.Succeeded(&diags, "read", errors.New(text)); diags[0].Detail() != want {
			t.Errorf("%q became %q, want %q", text, diags[0].Detail(), want)
		}
	}
}
