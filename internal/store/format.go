package store

import (
	"errors"
	"fmt"
)

// applicationID spells "CMKS". It is SQLite's application_id, and the format's number is its user_version.
const applicationID = 0x434d4b53

// Migration takes a world from one format to the next.
type Migration func(Tx) error

// Migrations is the history of the format: the first entry takes format 1 to 2, and so on.
type Migrations []Migration

// latest is the number of the format that is written.
func (m Migrations) latest() int { return len(m) + 1 }

// apply takes a world of the given format to the latest.
func (m Migrations) apply(tx Tx, format int) error {
	for ; format < m.latest(); format++ {
		if err := m[format-1](tx); err != nil {
			return fmt.Errorf("upgrading it from format %d to %d: %w", format, format+1, err)
		}
	}
	return nil
}

// readFormat refuses a file that is not a world, or whose format is past latest.
func (c *connection) readFormat(latest int) (format int, err error) {
	var application int
	if err := c.queryValue(&format, "PRAGMA user_version"); err != nil {
		return 0, err
	}
	if err := c.queryValue(&application, "PRAGMA application_id"); err != nil {
		return 0, err
	}
	switch {
	case application != applicationID || format < 1:
		return 0, errors.New("it is a SQLite database, but not the simulator's")
	case format > latest:
		return 0, fmt.Errorf(
			"it has format %d, written by a newer release, and this one reads up to format %d; upgrade the provider",
			format, latest)
	}
	return format, nil
}

func (c *connection) writeFormat(format int) error {
	return c.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, format))
}
