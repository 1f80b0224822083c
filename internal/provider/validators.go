package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"terraform-provider-crusoe/internal/api"
)

// rule validates a string with one of the checks that the engine uses too, so that a plan and the API agree.
type rule struct {
	what  string
	check func(string) error
	// optional lets "" stand for null.
	optional bool
}

func checked(what string, check func(string) error) []validator.String {
	return []validator.String{rule{what: what, check: check}}
}

func checkedUnlessEmpty(what string, check func(string) error) []validator.String {
	return []validator.String{rule{what: what, check: check, optional: true}}
}

// parses makes a check of a parser.
func parses[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func notEmpty(text string) error {
	if text == "" {
		return errors.New("the value must not be empty")
	}
	return nil
}

func oneOfKinds(what string, kinds []api.Kind) []validator.String {
	return checked(what, func(name string) error {
		if names := api.KindNames(kinds); !slices.Contains(names, name) {
			return errors.New(api.Unknown(what, name, names))
		}
		return nil
	})
}

func (r rule) Description(context.Context) string             { return "must be a valid " + r.what }
func (r rule) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

func (r rule) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !known(req.ConfigValue) || r.optional && !given(req.ConfigValue) {
		return
	}
	switch err := r.check(req.ConfigValue.ValueString()); {
	case errors.Is(err, api.ErrKeyBody):
		resp.Diagnostics.AddAttributeWarning(req.Path, "SSH key does not decode", sentence(err))
	case err != nil:
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+r.what, sentence(err))
	}
}
