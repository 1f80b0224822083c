package api

import (
	"fmt"
	"strings"
	"unicode"
)

// Printable escapes the characters that could steer a terminal, and keeps line breaks and tabs.
// The escapes are JSON's, so JSON stays valid and means the same.
func Printable(text string) string {
	return escapeControls(text, "\n\t")
}

// PrintableLine is Printable for text that must stay on one line.
func PrintableLine(text string) string { return escapeControls(text, "") }

func escapeControls(text, keep string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		control := unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
		if control && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
