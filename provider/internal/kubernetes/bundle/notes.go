package bundle

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/bundle"
)

// Terraform plans again during apply, in a new process, and tells the provider nothing of
// the first plan. So that plan leaves notes in Terraform's data folder. Nothing goes wrong
// if one is lost, which is why no error with a file is reported.

func notePath(kind, resource string) string {
	name := sha256.Sum256([]byte(resource))
	return filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "ensure", fmt.Sprintf("%s-%x", kind, name[:8]))
}

func writeNote(path, text string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o750)
	_ = os.WriteFile(path, []byte(text), 0o600)
}

// unplannedNote is an empty file that says that the last plan could not list what it
// prunes, so that its apply must prune nothing. Nor could it check what other bundles prune.
// Without it, the second plan raises the attribute pruned, which the first did not, and
// Terraform stops before anything is written.
type unplannedNote string

func noteFor(state, config cty.Value) unplannedNote {
	key := cmp.Or(stringAt(state, "claim"), stringAt(state, "id"))
	if key == "" && isNamed(config) {
		key = idOf(config)
	}
	return unplannedNote(notePath("prune-later", key))
}

func (n unplannedNote) write() { writeNote(string(n), "") }

func (n unplannedNote) exists() bool {
	_, err := os.Stat(string(n))
	return err == nil
}

// remove is for a refresh, which starts a new plan, and for the apply that ends one.
func (n unplannedNote) remove() { _ = os.Remove(string(n)) }

// acceptedNote holds a plan's [bundle.Accepted]. Without it, the next plan repeats every dry run.
type acceptedNote string

func acceptedNoteFor(key string) acceptedNote { return acceptedNote(notePath("accepted", key)) }

func (n acceptedNote) write(accepted bundle.Accepted) {
	if len(accepted) > 0 {
		writeNote(string(n), strings.Join(accepted, "\n"))
	}
}

// take removes the note, and returns what it held if that is recent.
func (n acceptedNote) take() bundle.Accepted {
	const recent = 5 * time.Minute
	defer os.Remove(string(n))
	if info, err := os.Stat(string(n)); err != nil || time.Since(info.ModTime()) > recent {
		return nil
	}
	text, _ := os.ReadFile(string(n))
	return strings.Fields(string(text))
}
