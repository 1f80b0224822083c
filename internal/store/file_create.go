package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Create writes the world under another name and then renames it. So the world's file is never
// seen unfinished, even after a kill, and an empty one can be reported as damaged.
func (f *File) Create(ctx context.Context, fn func(Tx) error) error {
	if err := f.checkAbsent(); err != nil {
		return err
	}
	lock := flock.New(f.path(lockFile))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	err := f.createLocked(ctx, fn)
	_ = lock.Close() // the lock ends with the process at the latest
	if err == nil || errors.Is(err, ErrWorldExists) {
		// Whoever locks a new file of this name finds the world, so the old one need not stay.
		_ = os.Remove(f.path(lockFile))
	}
	return f.explain(err)
}

func (f *File) checkAbsent() error {
	switch _, err := os.Stat(f.path(FileName)); {
	case err == nil:
		return ErrWorldExists
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

func (f *File) createLocked(ctx context.Context, fn func(Tx) error) error {
	if err := f.checkAbsent(); err != nil {
		return err
	}
	// SQLite would replay the log of an earlier world into this one.
	if err := f.removeFiles(newFile, walFile, shmFile, journalFile); err != nil {
		return err
	}
	// A file that is thrown away on any failure needs no journal.
	conn, err := connect(f.path(newFile), "_pragma=journal_mode(OFF)&_pragma=synchronous(NORMAL)")
	if err != nil {
		return err
	}
	if err := errors.Join(f.populate(conn, fn), conn.close(), ctx.Err()); err != nil {
		return errors.Join(err, f.removeFiles(newFile))
	}
	return os.Rename(f.path(newFile), f.path(FileName))
}

func (f *File) populate(conn *connection, fn func(Tx) error) error {
	if err := conn.exec("BEGIN;" + schema); err != nil {
		return err
	}
	if err := conn.writeFormat(f.migrations.latest()); err != nil {
		return err
	}
	if err := fn(conn); err != nil {
		return err
	}
	return conn.exec("COMMIT; PRAGMA journal_mode = WAL")
}
