package store

import (
	"context"
	"database/sql"
	"errors"
)

// Tx reads and writes within one transaction. It is valid only inside the function that was handed it.
//
// Its statements ignore cancellation: each is short, and an interrupted COMMIT would leave its outcome in doubt.
type Tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// Get returns a record, or nil.
func (t *Tx) Get(kind, id string) (body []byte, err error) {
	err = t.scan("SELECT body FROM records WHERE kind = ? AND id = ?", []any{kind, id}, &body)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return body, describe(err)
}

// IDs lists the records of one kind.
func (t *Tx) IDs(kind string) ([]string, error) {
	return column[string](t, "SELECT id FROM records WHERE kind = ?", kind)
}

// Put stores a record, or deletes it if body is nil.
func (t *Tx) Put(kind, id string, body []byte) error {
	if body == nil {
		return t.exec("DELETE FROM records WHERE kind = ? AND id = ?", kind, id)
	}
	return t.exec("INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body", kind, id, body)
}

// AppendEvent adds a line to the timeline.
func (t *Tx) AppendEvent(clusterID string, body []byte) error {
	return t.exec("INSERT INTO events (cluster_id, body) VALUES (?, ?)", clusterID, body)
}

// TrimEvents drops all but the latest lines of the timeline.
func (t *Tx) TrimEvents(keep int) error {
	return t.exec("DELETE FROM events WHERE seq <= (SELECT max(seq) FROM events) - ?", keep)
}

// Events returns the timeline, oldest first: all of it, or one cluster's.
func (t *Tx) Events(clusterID string) ([][]byte, error) {
	return column[[]byte](t, "SELECT body FROM events WHERE ?1 IN ('', cluster_id) ORDER BY seq", clusterID)
}

func (t *Tx) prepare(query string) (*sql.Stmt, error) {
	if t.statements[query] == nil {
		statement, err := t.conn.PrepareContext(context.Background(), query)
		if err != nil {
			return nil, err
		}
		t.statements[query] = statement
	}
	return t.statements[query], nil
}

func (t *Tx) exec(query string, args ...any) error {
	statement, err := t.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

func (t *Tx) scan(query string, args []any, into any) error {
	statement, err := t.prepare(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into)
}

func column[T any](t *Tx, query string, args ...any) ([]T, error) {
	rows, err := t.conn.QueryContext(context.Background(), query, args...)
	if err != nil {
		return nil, describe(err)
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, describe(rows.Err())
}

func (t *Tx) close() error {
	var errs []error
	for _, statement := range t.statements {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, t.conn.Close())...)
}
