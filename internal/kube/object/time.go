package object

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Instant is a time in Unix seconds. Zero means never.
type Instant int64

// InstantOf drops the fraction of a second.
func InstantOf(t time.Time) Instant { return Instant(t.Unix()) }

// Add rounds up, so that no wait is shortened to nothing.
func (t Instant) Add(d time.Duration) Instant { return t + Instant((d+time.Second-1)/time.Second) }

// Time is in UTC, and zero for never.
func (t Instant) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(int64(t), 0).UTC()
}

// Meta is Time as API objects hold it.
func (t Instant) Meta() metav1.Time { return metav1.NewTime(t.Time()) }
