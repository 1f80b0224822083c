package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	timestampHeader = "X-Crusoe-Timestamp"
	// maxClockSkew is how far from the server's clock a signature's time may be. Crusoe's own limit is not public.
	maxClockSkew = 5 * time.Minute
)

// Key is an access key. It prints as its ID alone, so that no log can hold the secret.
type Key struct {
	id     string
	secret []byte
}

// ParseKey reads a key as Crusoe hands it out.
func ParseKey(id, secret string) (Key, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(secret), "="))
	if err != nil {
		return Key{}, errors.New("the secret key is not base64url text; copy it again")
	}
	return Key{id: strings.TrimSpace(id), secret: decoded}, nil
}

// Format implements fmt.Formatter for every verb.
func (k Key) Format(f fmt.State, _ rune) { fmt.Fprint(f, k.id) }

// Sign adds the signature for the given time to a request.
func (k Key) Sign(r *http.Request, now time.Time) {
	timestamp := now.UTC().Format(time.RFC3339)
	r.Header.Set(timestampHeader, timestamp)
	r.Header.Set("Authorization", k.authorization(r, timestamp))
}

// Verify refuses a request that this key did not sign just now.
func (k Key) Verify(r *http.Request, now time.Time) error {
	timestamp := r.Header.Get(timestampHeader)
	signed, err := time.Parse(time.RFC3339, timestamp)
	switch {
	case err != nil:
		return Errorf(http.StatusUnauthorized, "the request is not signed: %s must hold an RFC 3339 time", timestampHeader)
	case !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte(k.authorization(r, timestamp))):
		return Errorf(http.StatusUnauthorized, "the signature does not match; use the keys that `sim serve` printed")
	case now.Sub(signed).Abs() > maxClockSkew:
		return Errorf(
			http.StatusUnauthorized,
			"the signature is stale: its time is more than %s from the server's",
			maxClockSkew,
		)
	}
	return nil
}

func (k Key) authorization(r *http.Request, timestamp string) string {
	mac := hmac.New(sha256.New, k.secret)
	fmt.Fprintf(mac, "%s\n%s\n%s\n%s\n", r.URL.Path, r.URL.Query().Encode(), r.Method, timestamp)
	return "Bearer 1.0:" + k.id + ":" + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
