package api

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// ErrKeyBody means that a public key has a type but does not decode. Placeholder
// keys are like that, so callers warn of it and go on.
var ErrKeyBody = errors.New("the SSH key has a key type but its body does not decode, so nobody can log in with it")

// CleanSSHKey drops what an editor leaves around a key.
func CleanSSHKey(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// SameSSHKey compares public keys without their comments, and without white space around them.
func SameSSHKey(a, b string) bool { return slices.Equal(keyFields(a), keyFields(b)) }

// keyFields returns what matters in each line of a key: its options, its type and its body.
func keyFields(text string) []string {
	var all []string
	for line := range strings.Lines(CleanSSHKey(text)) {
		fields := strings.Fields(line)
		if keyType := slices.IndexFunc(fields, isKeyType); keyType >= 0 {
			fields = fields[:min(keyType+2, len(fields))]
		}
		all = append(all, fields...)
	}
	return all
}

// CheckSSHKey checks a public key. No error repeats the text, which may be a secret.
func CheckSSHKey(text string) error {
	text = CleanSSHKey(text)
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		return errors.New("this is a private key; give the public key, which is usually in the file that ends in .pub")
	}
	if !slices.ContainsFunc(strings.Fields(text), isKeyType) {
		return errors.New("this is not an SSH public key: it has no key type, such as ssh-ed25519 or ssh-rsa; " +
			"give the key itself, not its path")
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err != nil {
		return ErrKeyBody
	}
	return nil
}

var keyTypePrefixes = []string{"ssh-ed25519", "ssh-rsa", "ssh-dss", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-"}

func isKeyType(word string) bool {
	return slices.ContainsFunc(keyTypePrefixes, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}
