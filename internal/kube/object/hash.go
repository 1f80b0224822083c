package object

import (
	"encoding/json"
	"hash/fnv"
)

// HashJSON hashes an API value as it is written on the wire. Every such value has a JSON form.
func HashJSON(value any) uint64 {
	h := fnv.New64a()
	_ = json.NewEncoder(h).Encode(value)
	return h.Sum64()
}

// HashPrime is the multiplier of FNV-1a.
const HashPrime = 1099511628211

// HashStrings continues a hash. It is FNV-1a without hash/fnv's allocations, as it runs on every label of every node.
func HashStrings(h uint64, parts ...string) uint64 {
	for _, part := range parts {
		for i := range len(part) {
			h = (h ^ uint64(part[i])) * HashPrime
		}
		h = (h ^ h>>32) * HashPrime
	}
	return h
}

// NameSuffix writes n in the alphabet of Kubernetes' generated names.
func NameSuffix(n uint64, length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffix := make([]byte, length)
	for i := range suffix {
		suffix[i] = alphabet[n%uint64(len(alphabet))]
		n /= uint64(len(alphabet))
	}
	return string(suffix)
}

// MaxNamePrefix is how much of a generateName is kept, so that the name is a valid host name.
const MaxNamePrefix = 58

// GeneratedName completes a generateName as the API server does, with the hash in place of chance.
func GeneratedName(prefix string, hash uint64) string {
	return prefix[:min(len(prefix), MaxNamePrefix)] + NameSuffix(hash, 5)
}
