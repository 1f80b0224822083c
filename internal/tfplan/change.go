package tfplan

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Action is what a plan does to one object.
type Action string

// A forgotten object leaves the state, and goes on running.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
	Forget  Action = "forget"
)

// Change is what a plan does to one cluster or node pool.
type Change struct {
	Address string
	Type    string
	Action  Action
	// CreateFirst is set for a replacement under create_before_destroy.
	CreateFirst bool
	// Deposed is the key of an old object that such a replacement left behind. An address can have several changes.
	Deposed string
	// Because names the arguments that change, or gives Terraform's reason for a replacement that none forces.
	Because []string

	// After has the value from Before wherever an argument is unknown, as the best guess that there is.
	Before, After Values
	// Unknown names the arguments that are set to something unknown until the apply, in part or in whole.
	Unknown []string
	// Cluster is set for a new pool whose cluster the same plan creates. ClusterGuessed is set if the plan does
	// not show which that is.
	Cluster        *Change
	ClusterGuessed bool
	// NameIsInAnotherProject is set for a new cluster whose name a cluster of another project has too.
	NameIsInAnotherProject bool

	// module is the address of the module's instance, and index the instance's own key.
	module string
	index  any
	// configAddress has no instance keys, and neither have the addresses in dependsOn.
	configAddress string
	dependsOn     []string
}

// IsPool reports whether the object is a node pool.
func (c *Change) IsPool() bool { return c.Type == TypeNodePool }

// Creates reports whether the change makes a new object.
func (c *Change) Creates() bool { return c.Action == Create || c.Action == Replace }

// Deletes reports whether the change deletes the old object.
func (c *Change) Deletes() bool { return c.Action == Delete || c.Action == Replace }

// newChanges returns none for a no-op, and two for an object that is forgotten and made anew.
func newChanges(rc *tfjson.ResourceChange, config configuration) ([]*Change, error) {
	var words []string
	for _, action := range rc.Change.Actions {
		words = append(words, string(action))
	}
	var actions []Action
	switch strings.Join(words, ",") {
	case "no-op":
	case "create", "update", "delete", "forget":
		actions = []Action{Action(words[0])}
	case "delete,create", "create,delete":
		actions = []Action{Replace}
	case "create,forget", "forget,create":
		actions = []Action{Forget, Create}
	default:
		return nil, fmt.Errorf("%s has the actions %q, which this version cannot rehearse", rc.Address, words)
	}

	var changes []*Change
	for _, action := range actions {
		c := newChange(rc, action, config)
		if (action != Create && c.Before.ID() == "") || (c.Creates() || action == Update) && c.After == nil {
			return nil, fmt.Errorf("the change of %s lacks the object's values", rc.Address)
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func newChange(rc *tfjson.ResourceChange, action Action, config configuration) *Change {
	c := &Change{
		Address:       rc.Address,
		Type:          rc.Type,
		Action:        action,
		CreateFirst:   rc.Change.Actions.CreateBeforeDestroy(),
		Deposed:       rc.DeposedKey,
		module:        rc.ModuleAddress,
		index:         rc.Index,
		configAddress: inModule(withoutKeys(rc.ModuleAddress), rc.Type+"."+rc.Name),
	}
	if action != Create {
		c.Before = valuesOf(rc.Change.Before)
	}
	if action != Delete && action != Forget {
		c.readAfter(rc.Change, config)
	}
	switch action {
	case Update:
		c.Because = c.changedArguments()
	case Replace:
		if c.Because = replacementCauses(rc); len(c.Because) == 0 {
			c.Because = c.changedArguments()
		}
	}
	return c
}

// readAfter tells apart two kinds of unknown value. Most are only left for the provider to choose, and then a new
// object gets the default. The others were set to something that is not known yet.
func (c *Change) readAfter(change *tfjson.Change, config configuration) {
	c.After = maps.Clone(valuesOf(change.After))
	if c.After == nil {
		return
	}
	for name, mask := range valuesOf(change.AfterUnknown) {
		if !anyMasked(mask) {
			continue
		}
		configured := mask != true || c.isConfigured(name, config)
		if configured {
			c.Unknown = append(c.Unknown, name)
		}
		var guess any
		if c.Action == Update || configured && name != "name" { // an old name may still be taken
			guess = c.Before[name]
		}
		c.After[name] = fillUnknown(c.After[name], mask, guess)
	}
	slices.Sort(c.Unknown)
}

func (c *Change) isConfigured(argument string, config configuration) bool {
	switch argument {
	case "id", "state", "current", "health", "instance_ids", "all_node_labels", "node_pool_generation", "outdated_nodes":
		return false
	case "instance_count", "type", "cluster_id": // these are required
		return true
	case "node_taints", "autoscaling_config": // the configuration's JSON leaves out dynamic blocks
		return true
	case "update_settings": // on CMK v2 both providers keep it as it is, unless it is set
		if c.Action == Update && c.Before.Has("current") {
			return true
		}
	}
	return config.sets(c.configAddress, argument)
}

func (c *Change) changedArguments() []string {
	changed := slices.Clone(c.Unknown)
	for name, value := range c.After {
		before := c.Before[name]
		if same := reflect.DeepEqual(value, before) || isEmpty(value) && isEmpty(before); !same {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil
}

func replacementCauses(rc *tfjson.ResourceChange) []string {
	var causes []string
	for _, path := range rc.Change.ReplacePaths {
		if steps, _ := path.([]any); len(steps) > 0 {
			causes = append(causes, fmt.Sprint(steps[0]))
		}
	}
	if len(causes) == 0 && rc.ActionReason != "" {
		return []string{string(rc.ActionReason)}
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

func sortChanges(changes []*Change) {
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed))
	})
}
