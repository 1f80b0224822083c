package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/store"
)

func open(t *testing.T, dir string) *store.Store {
	s := store.New(dir)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func put(t *testing.T, s *store.Store, value string) {
	t.Helper()
	if err := s.Update(t.Context(), true, func(tx *store.Tx) error { return tx.Put("kind", "id", []byte(value)) }); err != nil {
		t.Fatal(err)
	}
}

func get(t *testing.T, s *store.Store) (value string, err error) {
	err = s.View(t.Context(), func(tx *store.Tx) error {
		body, err := tx.Get("kind", "id")
		value = string(body)
		return err
	})
	return value, err
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, err := get(t, open(t, dir)); !errors.Is(err, store.ErrNoWorld) {
		t.Errorf("got %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("found %v", entries)
	}
}

func TestAFailedTransactionLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b#c%20é")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	s, failure := open(t, dir), errors.New("refused")
	put(t, s, "kept")
	if err := s.Update(t.Context(), true, func(tx *store.Tx) error { return errors.Join(tx.Put("kind", "id", []byte("lost")), failure) }); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	if value, err := get(t, open(t, dir)); value != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestAStoreFollowsAReplacedFile(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	put(t, s, "old")
	for _, name := range store.Files {
		_ = os.Remove(filepath.Join(dir, name))
	}
	other := open(t, dir)
	put(t, other, "new")
	for _, reader := range []*store.Store{s, other, open(t, dir)} {
		if value, err := get(t, reader); value != "new" {
			t.Errorf("got %q, %v", value, err)
		}
	}
}

func TestAFileThatCannotBeUsedIsLeftAsItIs(t *testing.T) {
	execute := func(statement string) func(string) error {
		return func(path string) error {
			db, err := sql.Open("sqlite", path)
			if err == nil {
				_, err = db.Exec(statement)
			}
			return errors.Join(err, db.Close())
		}
	}
	for want, spoil := range map[string]func(path string) error{
		"newer release":       execute("PRAGMA user_version = 2"),
		"not the simulator's": execute("PRAGMA application_id = 7"),
		"damaged":             func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte("junk"), 2000), 0o644) },
		"is damaged":          func(path string) error { return os.Truncate(path, 5000) },
	} {
		s := open(t, t.TempDir())
		put(t, s, "value")
		if err := errors.Join(s.Close(), spoil(s.Path())); err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(s.Path())
		_, readErr := get(t, s)
		writeErr := s.Update(t.Context(), true, func(tx *store.Tx) error { return tx.Put("kind", "id", []byte("x")) })
		for _, err := range []error{readErr, writeErr} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want %q, got %v", want, err)
			}
		}
		_ = s.Close()
		if after, _ := os.ReadFile(s.Path()); !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestTheTimelineKeepsItsLatestLines(t *testing.T) {
	err := open(t, t.TempDir()).Update(t.Context(), true, func(tx *store.Tx) error {
		for i := range 10 {
			if err := errors.Join(tx.AppendEvent(strconv.Itoa(i%2), []byte(strconv.Itoa(i))), tx.TrimEvents(4)); err != nil {
				return err
			}
		}
		for cluster, want := range map[string]string{"": "6789", "1": "79"} {
			if lines, err := tx.Events(cluster); string(bytes.Join(lines, nil)) != want {
				t.Errorf("got %s, %v; want %s", lines, err, want)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
