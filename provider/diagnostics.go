package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// advice is what to do about an error, and the attribute that it concerns.
type advice struct {
	text string
	path cty.Path
}

// problem is an error in what the user wrote, which brings its own advice.
type problem struct {
	err    error
	advice advice
}

func (p *problem) Error() string { return p.err.Error() }
func (p *problem) Unwrap() error { return p.err }

// diagnose says what was being done, to which object, why it failed and what to do.
func (rt *resourceType[T]) diagnose(op operation, subject string, err error) diag.Diagnostic {
	a := rt.adviceFor(op, err)
	return diag.Diagnostic{
		Severity:      diag.Error,
		Summary:       fmt.Sprintf("Cannot %s %s", verbs[op], subject),
		Detail:        strings.TrimSpace(sentence(err.Error()) + "\n\n" + a.text),
		AttributePath: a.path,
	}
}

func (rt *resourceType[T]) adviceFor(op operation, err error) advice {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.advice
	}
	if rt.advise != nil {
		if a := rt.advise(err); a.text != "" || a.path != nil {
			return a
		}
	}
	ifExists := cty.GetAttrPath("if_exists")
	_, owned := errors.AsType[*adopt.OwnerError](err)
	switch {
	case owned:
		return advice{`If that is this configuration, set the provider's owner to it. To take the object from its ` +
			`owner, set if_exists = "take_over".`, ifExists}
	case errors.Is(err, adopt.ErrExists):
		return advice{`if_exists is "fail". To manage the object as it is, set if_exists = "adopt", or import it.`, ifExists}
	case errors.Is(err, adopt.ErrDuplicate):
		return advice{text: "Two resources describe one object. Remove one, or give them different names."}
	case errors.Is(err, adopt.ErrWanted):
		return advice{text: "If you renamed the block, add a moved block from the old name to the new. To delete the " +
			"object and create it afresh, destroy this resource first, with -target."}
	case errors.Is(err, adopt.ErrGone):
		return advice{text: "Nothing was written. Plan and apply again, which creates or adopts it."}
	case errors.Is(err, context.DeadlineExceeded):
		return advice{"Apply again to carry on, or allow more time in the timeouts block.", cty.GetAttrPath("timeouts")}
	case errors.Is(err, context.Canceled):
		return advice{text: "Apply again to carry on."}
	case op == opRead:
		return advice{text: "The state is kept as it was. Mend the cause and try again."}
	}
	return advice{text: "Mend the cause and try again."}
}

// sentence turns an error's text into prose.
func sentence(text string) string {
	text = strings.TrimSpace(text)
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz,:") == "" {
		text = strings.ToUpper(text[:1]) + text[1:] // A plain word, not a field or a path.
	}
	return strings.TrimSuffix(text, ".") + "."
}

// notes collects diagnostics through a context, from code that the SDK lets
// return none.
type notes struct {
	mu    sync.Mutex
	diags diag.Diagnostics
}

type notesKey struct{}

// withNotes readies a context for one call: it collects notes, and its waits
// report their progress to Terraform's log.
func withNotes(ctx context.Context) (context.Context, *notes) {
	n := &notes{}
	progress := wait.WithProgress(ctx, func(line string) { tflog.Info(ctx, line) })
	return context.WithValue(progress, notesKey{}, n), n
}

func notesOf(ctx context.Context) *notes {
	n, _ := ctx.Value(notesKey{}).(*notes)
	return n
}

// warn adds a warning to the call's diagnostics. Terraform folds warnings with
// one summary into the first, so a summary should name its object.
func warn(ctx context.Context, summary, detail string) {
	notesOf(ctx).add(diag.Diagnostic{Severity: diag.Warning, Summary: summary, Detail: detail})
}

func (n *notes) add(d diag.Diagnostic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	said := func(e diag.Diagnostic) bool { return e.Summary == d.Summary && e.Detail == d.Detail }
	if !slices.ContainsFunc(n.diags, said) {
		n.diags = append(n.diags, d)
	}
}

func (n *notes) all() diag.Diagnostics {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.diags)
}
