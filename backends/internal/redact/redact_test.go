package redact

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHide(t *testing.T) {
	r := New("", "abc", "hunter2-hunter2", "hunter2-hunter2-more", "two\nlines here")
	for text, want := range map[string]string{
		`bad value "abc" in abcdef`:    "bad value (hidden) in abcdef",
		"token hunter2-hunter2-more.":  "token (hidden).",
		`escaped: "two\nlines here"`:   "escaped: (hidden)",
		`an empty value "" is allowed`: `an empty value "" is allowed`,
	} {
		if got := r.Hide(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestALongSecretIsHiddenBeforeItIsCut(t *testing.T) {
	secret := strings.Repeat("s3cr3t", 400)
	if got := New(secret).Text("refused: " + secret); got != "refused: (hidden)" {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorKeepsItsIdentity(t *testing.T) {
	err := New("hunter2-hunter2").Error(fmt.Errorf("hunter2-hunter2: %w", io.EOF))
	if !errors.Is(err, io.EOF) || err.Error() != "(hidden): EOF" {
		t.Errorf("got %v", err)
	}
}

func TestTruncateKeepsBothEnds(t *testing.T) {
	got := Truncate("start" + strings.Repeat("é", 5000) + "end")
	if len(got) > maxLength+5 || !utf8.ValidString(got) || !strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end") {
		t.Errorf("got %d bytes: %q", len(got), got)
	}
}
