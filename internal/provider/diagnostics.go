package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// succeeded reports whether err is nil, and otherwise adds the diagnostic for it. action is, say, "read node pool".
func succeeded(diags *diag.Diagnostics, action string, err error, advice ...string) bool {
	if err == nil {
		return true
	}
	paragraphs := append([]string{sentence(err)}, advice...)
	switch {
	case api.IsForeignID(err):
		paragraphs = append(paragraphs, "Nothing was changed, and state is as it was. To manage real objects, set api_endpoint and leave simulator_dir unset. To rehearse, start from an empty state, such as a new workspace.")
	case errors.Is(err, client.ErrNotSimulator):
		paragraphs = append(paragraphs, "The crusoe_sim_* types steer the simulator, and work only there. Remove them from this configuration, or unset api_endpoint.")
	case errors.Is(err, client.ErrTimeout):
		paragraphs = append(paragraphs, "The timeouts block, where the resource has one, sets how long to wait.")
	}
	diags.AddError("Cannot "+action, strings.Join(paragraphs, "\n\n"))
	return false
}

// sentence turns a Go error into prose.
func sentence(err error) string {
	text := strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")
	if first, _, _ := strings.Cut(text, " "); text != "" && !strings.ContainsAny(first, "_./-") {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

// createAdvice says what a failed create has left behind, and how to go on.
func createAdvice(typeName, noun, name, id, project string, err error) []string {
	address := typePrefix + typeName + ".NAME"
	if exists, ok := errors.AsType[*client.ExistsError](err); ok {
		advice := fmt.Sprintf("Terraform does not adopt what it did not see created. If this one is yours, say from an apply that was killed, import it:\n\n"+
			"  terraform import %s %s,%s\n\nOtherwise choose another name.", address, exists.ID, project)
		if typeName == poolType {
			advice += " With create_before_destroy the old pool still has the name: use name_prefix instead."
		}
		return []string{advice}
	}
	switch {
	case id != "":
		return []string{
			fmt.Sprintf("The %s %q (%s) exists and is saved in state, marked tainted, so the next apply would replace it. To keep it instead:\n\n  terraform untaint %s", noun, name, id, address),
			fmt.Sprintf("Under create_before_destroy the old %s still exists, and the first apply after an untaint deletes it. Untaint only if the new one can take its place.", noun),
		}
	case errors.Is(err, client.ErrInDoubt):
		return []string{fmt.Sprintf("A %s named %q may now exist, and is not in state. Look it up by that name, and if it is there, import it:\n\n  terraform import %s ID,%s", noun, name, address, project)}
	}
	return nil
}
