// Package validate makes validators and diagnostics of the checks in package api. The engine runs the same checks, so
// a plan and the simulator always agree.
package validate

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// With validates a string with a check. what names the value in the error's summary, as in "Invalid name".
func With(what string, check func(string) error) []validator.String {
	return []validator.String{stringCheck{what: what, check: check}}
}

// UnlessEmpty is like With, but lets "" stand for null.
func UnlessEmpty(what string, check func(string) error) []validator.String {
	return With(what, func(text string) error {
		if text == "" {
			return nil
		}
		return check(text)
	})
}

// NotEmpty refuses "".
func NotEmpty(what string) []validator.String {
	return With(what, func(text string) error {
		if text == "" {
			return errors.New("the value must not be empty")
		}
		return nil
	})
}

// Parses makes a check of a parser.
func Parses[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

type stringCheck struct {
	what  string
	check func(string) error
}

func (c stringCheck) Description(context.Context) string             { return "must be a valid " + c.what }
func (c stringCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !tfvalue.Known(req.ConfigValue) {
		return
	}
	switch err := c.check(req.ConfigValue.ValueString()); {
	case errors.Is(err, api.ErrKeyBody):
		resp.Diagnostics.AddAttributeWarning(req.Path, "SSH key does not decode", Sentence(err.Error()))
	case err != nil:
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+c.what, Sentence(err.Error()))
	}
}

// Reject adds an error on a top-level attribute, unless err is nil.
func Reject(diags *diag.Diagnostics, attribute, what string, err error) {
	if err != nil {
		diags.AddAttributeError(path.Root(attribute), "Invalid "+what, Sentence(err.Error()))
	}
}

// Sentence gives the text of a Go error a capital and a full stop. An identifier at its start keeps its case.
// The text may quote a user or a server, and Terraform prints it as it is, so control characters are escaped.
func Sentence(text string) string {
	text = strings.ReplaceAll(api.Printable(text), context.Canceled.Error(), "interrupted")
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "_./-") {
		_, size := utf8.DecodeRuneInString(text)
		text = strings.ToUpper(text[:size]) + text[size:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
