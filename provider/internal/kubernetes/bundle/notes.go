package bundle

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-cty/cty"
)

// unplannedNote is an empty file that says that the last plan could not list what it
// prunes, so that its apply must prune nothing. Nor could it check what other bundles prune.
//
// Terraform plans again during apply, with the content known, in a new process, and
// tells the provider nothing of the first plan. So the note is in Terraform's data
// folder. If it is lost, the second plan raises the attribute pruned, which the first
// did not, and Terraform stops before anything is written. That is why no error with
// the file is reported.
type unplannedNote string

func noteFor(state, config cty.Value) unplannedNote {
	key := cmp.Or(stringAt(state, "claim"), stringAt(state, "id"))
	if key == "" && isNamed(config) {
		key = idOf(config)
	}
	name := sha256.Sum256([]byte(key))
	return unplannedNote(filepath.Join(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"), "ensure", fmt.Sprintf("prune-later-%x", name[:8])))
}

func (n unplannedNote) write() {
	_ = os.MkdirAll(filepath.Dir(string(n)), 0o750)
	_ = os.WriteFile(string(n), nil, 0o600)
}

func (n unplannedNote) exists() bool {
	_, err := os.Stat(string(n))
	return err == nil
}

// remove is for a refresh, which starts a new plan, and for the apply that ends one.
func (n unplannedNote) remove() { _ = os.Remove(string(n)) }
