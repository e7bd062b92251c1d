// Package report formats errors and warnings, and collects them during a call.
package report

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

	"terraform-provider-ensure/backends/wait"
)

// Advice is what to do about an error, and the attribute that it concerns.
type Advice struct {
	Text string
	Path cty.Path
}

// ConfigError is an error in what the user wrote, which brings its own advice.
type ConfigError struct {
	Err    error
	Advice Advice
}

func (p *ConfigError) Error() string { return p.Err.Error() }
func (p *ConfigError) Unwrap() error { return p.Err }

// NotedError is an error with a paragraph to follow its advice, which says how things now stand.
type NotedError struct {
	Err  error
	Note string
}

func (e *NotedError) Error() string { return e.Err.Error() }
func (e *NotedError) Unwrap() error { return e.Err }

// Is reports whether err is, or wraps, an E.
func Is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// Sentence turns an error's text into prose.
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz,:") == "" {
		text = strings.ToUpper(text[:1]) + text[1:] // A plain word, not a field or a path.
	}
	return strings.TrimSuffix(text, ".") + "."
}

// Collector collects diagnostics through a context, from code that the SDK lets
// return none.
type Collector struct {
	mu     sync.Mutex
	diags  diag.Diagnostics
	reword func(string) string
}

type collectorKey struct{}

// Collect prepares a context for one call: it collects diagnostics, and its waits
// report their progress to Terraform's log.
func Collect(ctx context.Context) (context.Context, *Collector) {
	n := &Collector{}
	progress := wait.WithProgress(ctx, func(line string) { tflog.Info(ctx, line) })
	return context.WithValue(progress, collectorKey{}, n), n
}

// CollectorOf returns the collector that Collect put in a context.
func CollectorOf(ctx context.Context) *Collector {
	n, _ := ctx.Value(collectorKey{}).(*Collector)
	return n
}

// Warn adds a warning to the call's diagnostics. Terraform folds warnings with
// one summary into the first, so a summary should name its object.
func Warn(ctx context.Context, summary, detail string) {
	CollectorOf(ctx).Add(diag.Diagnostic{Severity: diag.Warning, Summary: summary, Detail: detail})
}

// Reword passes the text of each of the call's diagnostics through a function, at its end.
func Reword(ctx context.Context, reword func(string) string) {
	n := CollectorOf(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.reword = reword
}

// Add adds a diagnostic, unless it has been added before.
func (n *Collector) Add(d diag.Diagnostic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	said := func(e diag.Diagnostic) bool { return e.Summary == d.Summary && e.Detail == d.Detail }
	if !slices.ContainsFunc(n.diags, said) {
		n.diags = append(n.diags, d)
	}
}

// All returns what was added.
func (n *Collector) All() diag.Diagnostics {
	n.mu.Lock()
	defer n.mu.Unlock()
	all := slices.Clone(n.diags)
	if n.reword != nil {
		for i, d := range all {
			all[i].Summary, all[i].Detail = n.reword(d.Summary), n.reword(d.Detail)
		}
	}
	return all
}

// Choices formats several ways forward as a numbered list.
func Choices(ways ...string) string {
	var text strings.Builder
	text.WriteString("Do one of these:")
	for i, way := range ways {
		fmt.Fprintf(&text, "\n  %d. %s", i+1, way)
	}
	return text.String()
}

// Lines puts each item on an indented line of its own. It shortens a long list.
func Lines(items []string) string {
	const most = 30
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return AllLines(items)
}

// AllLines is [Lines] for a list that must be whole, such as the fields that a plan changes.
func AllLines(items []string) string { return "\n  " + strings.Join(items, "\n  ") }
