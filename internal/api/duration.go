package api

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// MaxDuration is the most simulated time that one request may pass.
const MaxDuration = 366 * day

var daysPattern = regexp.MustCompile(`^(-?\d{1,5})d(\d.*)?$`)

// ParseDuration reads simulated time: Go's syntax, with days. The simulator counts in whole seconds.
func ParseDuration(text string) (time.Duration, error) {
	spelling := strings.ToLower(strings.TrimSpace(text))
	if m := daysPattern.FindStringSubmatch(spelling); m != nil {
		days, _ := strconv.Atoi(m[1]) // the pattern admits only numbers
		spelling = fmt.Sprintf("%dh%s", days*24, m[2])
	}
	d, err := time.ParseDuration(spelling)
	switch {
	case err != nil:
		return 0, fmt.Errorf(
			"%q is not a duration such as 90s, 20m, 2h or 30d, of at most %s",
			text,
			FormatDuration(MaxDuration),
		)
	case d < 0:
		return 0, fmt.Errorf("duration %s is negative: the clock only goes forward", text)
	case d > MaxDuration:
		return 0, fmt.Errorf("duration %s is over the limit of %s", text, FormatDuration(MaxDuration))
	case d%time.Second != 0:
		return 0, fmt.Errorf("duration %s is not a whole number of seconds", text)
	}
	return d, nil
}

// FormatDuration is the inverse of ParseDuration, with no zero parts.
func FormatDuration(d time.Duration) string {
	var text strings.Builder
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}} {
		if n := int64(d / unit.size); n > 0 {
			fmt.Fprintf(&text, "%d%s", n, unit.name)
			d %= unit.size
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}
