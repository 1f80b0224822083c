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

// CheckSSHKey checks a public key. No error repeats the text, which may be a secret.
func CheckSSHKey(text string) error {
	text = CleanSSHKey(text)
	if strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "PuTTY-User-Key-File") {
		return errors.New("this is a private key; give the public key, which is usually in the file that ends in .pub")
	}
	if !slices.ContainsFunc(strings.Fields(text), isKeyType) {
		return errors.New("this is not an SSH public key: it has no key type, such as ssh-ed25519 or ssh-rsa; give the key itself, not its path")
	}
	if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err != nil {
		return ErrKeyBody
	}
	return nil
}

func isKeyType(word string) bool {
	return slices.ContainsFunc([]string{"ssh-ed25519", "ssh-rsa", "ssh-dss", "ecdsa-sha2-", "sk-ssh-", "sk-ecdsa-"}, func(prefix string) bool {
		return strings.HasPrefix(word, prefix)
	})
}
