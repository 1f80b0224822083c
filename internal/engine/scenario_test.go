package engine_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"terraform-provider-crusoe/internal/api"
)

// TestScenarios runs each file of testdata/scenarios. Besides the driver's commands a file has:
//
//	expect SUBJECT key=value key~part ...   facts of the world
//	refuse COMMAND => part of the message   a command that the API must refuse
//	logged N part of a line                 how often the timeline says so
//	== title                                a new world, with the cluster "demo" running unless it ends in "(empty)"
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/scenarios/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	manifests, err := txtar.ParseFile("testdata/manifests.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, scenario := range strings.Split("\n"+string(file.Comment), "\n== ")[1:] {
			title, script, _ := strings.Cut(scenario, "\n")
			if !strings.HasSuffix(title, "(empty)") {
				script = "cluster demo\nadvance 8m\n" + script
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+title, func(t *testing.T) {
				t.Parallel()
				d := newDriver()
				for _, f := range manifests.Files {
					d.files[f.Name] = f.Data
				}
				for line := range strings.Lines(script) {
					if err := d.step(strings.TrimSpace(line)); err != nil {
						for _, e := range d.events[max(0, len(d.events)-15):] {
							t.Log(api.Timestamp(e.At), e.Subject, e.Reason, e.Message)
						}
						t.Fatalf("%s: %v", strings.TrimSpace(line), err)
					}
				}
				for _, e := range d.events {
					if !slices.Contains(api.EventKindNames(), string(e.Kind)) {
						t.Errorf("the kind of event %s is not in the table, so `sim events --kind` does not offer it", e.Kind)
					}
				}
			})
		}
	}
}

func (d *driver) step(line string) error {
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "", "#":
		return nil
	case "expect":
		words := strings.Fields(rest)
		return d.expect(words[0], words[1:])
	case "refuse":
		command, message, _ := strings.Cut(rest, " => ")
		if err := d.run(command); api.StatusOf(err)/100 != 4 || !strings.Contains(err.Error(), message) {
			return fmt.Errorf("got %w", err)
		}
		return nil
	case "logged":
		want, part, _ := strings.Cut(rest, " ")
		n := 0
		for _, e := range d.events {
			if strings.Contains(e.Reason+" "+e.Message, part) {
				n++
			}
		}
		if fmt.Sprint(n) != want {
			return fmt.Errorf("got %d", n)
		}
		return nil
	default:
		return d.run(line)
	}
}

func (d *driver) expect(subject string, wants []string) error {
	facts, err := d.facts(subject)
	for _, want := range wants {
		i := strings.IndexAny(want, "=~")
		key, value := want[:i], want[i+1:]
		if got := facts[key]; got != value && (want[i] == '=' || !strings.Contains(got, value)) {
			err = errors.Join(err, fmt.Errorf("%s is %q, in %v", key, got, facts))
		}
	}
	return err
}
