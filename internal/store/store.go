// Package store keeps a simulated world in one SQLite file that many processes share.
//
// A transaction lands whole or not at all, and survives the death of its process
// once it has returned. Reading creates no world. A file that is damaged, foreign
// or of a newer format is reported and left as it is.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the world's file. SQLite keeps two more beside it while it is open.
const FileName = "world.db"

// Files lists every file that the store may create.
var Files = []string{FileName, FileName + "-wal", FileName + "-shm", FileName + "-journal"}

const (
	// formatVersion covers the tables and the JSON of the engine's records. It is SQLite's user_version.
	formatVersion = 1
	// applicationID spells "CMKS".
	applicationID = 0x434d4b53

	lockTimeout = 2 * time.Minute
)

var schema = fmt.Sprintf(`
	CREATE TABLE records (kind TEXT NOT NULL, id TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (kind, id));
	CREATE TABLE events (seq INTEGER PRIMARY KEY, cluster_id TEXT NOT NULL, body BLOB NOT NULL);
	PRAGMA application_id = %d;
	PRAGMA user_version = %d;`, applicationID, formatVersion)

// ErrNoWorld means that nothing has been written yet.
var ErrNoWorld = errors.New("there is no world yet")

// Store is the world of one directory. It is safe for concurrent use, and opens its file on first use.
type Store struct {
	path string

	// mu makes the goroutines of one process queue here rather than poll SQLite's lock.
	mu   sync.Mutex
	db   *sql.DB
	tx   *Tx
	file fs.FileInfo
}

// New returns the store of a directory, given as an absolute path.
func New(dir string) *Store { return &Store{path: filepath.Join(dir, FileName)} }

// Path is the world's file.
func (s *Store) Path() string { return s.path }

// View runs fn on a snapshot, or returns ErrNoWorld.
func (s *Store) View(ctx context.Context, fn func(*Tx) error) error {
	return s.transact(ctx, "BEGIN", false, fn)
}

// Update runs fn as the only writer, and keeps its writes if it returns nil.
// If there is no world, it makes one if create is set, and otherwise returns ErrNoWorld.
func (s *Store) Update(ctx context.Context, create bool, fn func(*Tx) error) error {
	return s.transact(ctx, "BEGIN IMMEDIATE", create, fn)
}

func (s *Store) transact(ctx context.Context, begin string, create bool, fn func(*Tx) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// SQLite's own busy handler is skipped while a file is being created or recovered, so the waiting is done here.
	err := s.begin(begin, create)
	for start := time.Now(); isBusy(err); err = s.begin(begin, create) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(start) > lockTimeout {
			return fmt.Errorf("another process has been writing to it for over %s", lockTimeout)
		}
		time.Sleep(time.Millisecond + rand.N(2*time.Millisecond))
	}
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = s.tx.exec("ROLLBACK") // SQLite may have rolled back already
		}
	}()
	if err := fn(s.tx); err != nil {
		return err
	}
	err = s.tx.exec("COMMIT")
	committed = err == nil
	return err
}

// begin opens a transaction on a world of the present format.
func (s *Store) begin(statement string, create bool) error {
	if err := s.open(create); err != nil {
		return err
	}
	if err := s.tx.exec(statement); err != nil {
		return describe(err)
	}
	err := s.checkFormat()
	if err == nil {
		return nil
	}
	_ = s.tx.exec("ROLLBACK")
	if errors.Is(err, ErrNoWorld) && create {
		return s.initialize()
	}
	return describe(err)
}

// initialize leaves the first transaction open, with the tables made.
func (s *Store) initialize() error {
	for _, statement := range []string{"PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"} {
		if err := s.tx.exec(statement); err != nil {
			return err
		}
	}
	err := s.checkFormat() // another process may have come first
	if errors.Is(err, ErrNoWorld) {
		err = s.tx.exec(schema)
	}
	if err != nil {
		_ = s.tx.exec("ROLLBACK")
	}
	return err
}

func (s *Store) checkFormat() error {
	var application, version, tables int
	if err := s.tx.scan("PRAGMA user_version", nil, &version); err != nil {
		return err
	}
	if err := s.tx.scan("PRAGMA application_id", nil, &application); err != nil {
		return err
	}
	switch {
	case application == applicationID && version == formatVersion:
		return nil
	case version > formatVersion:
		return fmt.Errorf("it has format %d, written by a newer release, and this one reads format %d; upgrade the provider", version, formatVersion)
	}
	if err := s.tx.scan("SELECT count(*) FROM sqlite_schema", nil, &tables); err != nil {
		return err
	}
	if tables > 0 {
		return errors.New("it is a SQLite database, but not the simulator's")
	}
	return ErrNoWorld
}

// open connects to the file, anew if the file is no longer the one that was opened: `sim reset` may have removed it.
func (s *Store) open(create bool) error {
	file, err := os.Stat(s.path)
	if s.db != nil && err == nil && os.SameFile(file, s.file) {
		return nil
	}
	_ = s.close()
	if errors.Is(err, fs.ErrNotExist) && !create {
		return ErrNoWorld
	}
	// NORMAL is safe against a killed process. A power cut can lose the latest writes, but not the file.
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/"), RawQuery: "_pragma=synchronous(NORMAL)"}
	db, err := sql.Open("sqlite", location.String())
	if err != nil {
		return err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return errors.Join(describe(err), db.Close())
	}
	s.db, s.tx = db, &Tx{conn: conn, statements: map[string]*sql.Stmt{}}
	s.file, err = os.Stat(s.path)
	return err
}

// Close releases the file. The store opens it again if it is used.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.close()
}

func (s *Store) close() error {
	if s.db == nil {
		return nil
	}
	err := errors.Join(s.tx.close(), s.db.Close())
	s.db, s.tx = nil, nil
	return err
}

func primaryCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

func isBusy(err error) bool {
	code := primaryCode(err)
	return code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_LOCKED || code == sqlite3.SQLITE_PROTOCOL
}

func describe(err error) error {
	if code := primaryCode(err); code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT {
		return fmt.Errorf("it is damaged (%w); restore it, or start afresh with `sim reset`", err)
	}
	return err
}
