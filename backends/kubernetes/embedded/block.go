package embedded

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
)

// Block is a [Part] of any text: some lines, between two comments that carry a patch's name.
type Block struct {
	Name string
	Text string
	// Before puts a new block above the first line that contains it. Otherwise it goes at the end.
	Before  string
	Comment string // What starts a comment. The default is #.
}

// blockClaim is a block in a [Record].
type blockClaim struct {
	Name   string `json:"name"`
	Now    string `json:"now"`    // The digest of its lines.
	Before string `json:"before"` // The digest of [Block.Before].
}

const markerWords = " ensure_kubernetes_patch "

var marker = regexp.MustCompile(`\S\s+(BEGIN|END)` + markerWords + `(\S+)\s*$`)

// Arguments implements [Part].
func (b Block) Arguments() []string { return []string{"block", b.Text, b.Before, b.Comment} }

// Texts implements [Part].
func (b Block) Texts() (texts []string) {
	for line := range strings.Lines(b.Text) {
		texts = append(texts, strings.TrimSpace(line))
	}
	return texts
}

// Check implements [Part].
func (b Block) Check(bool) error {
	switch {
	case strings.ContainsAny(b.Comment, "\r\n") || b.Comment != "" && strings.TrimSpace(b.Comment) == "":
		return errors.New("comment must be what starts a comment, such as # or //")
	case strings.ContainsAny(b.Before, "\r\n"):
		return errors.New("before must be a part of one line, but it has a line break")
	case slices.ContainsFunc(linesOf(b.Text), marker.MatchString):
		return errors.New("text has a line that begins or ends a block. The patch adds those lines itself")
	}
	return nil
}

func linesOf(text string) []string { return slices.Collect(strings.Lines(text)) }

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// lines returns the text between its comments, which are indented as its first line is.
func (b Block) lines() string {
	text := document.Endings{}.Terminate(withLF(b.Text))
	first := strings.TrimLeft(text, "\n")
	comment := first[:len(first)-len(strings.TrimLeft(first, " \t"))] + cmp.Or(b.Comment, "#")
	return comment + " BEGIN" + markerWords + b.Name + "\n" + text + comment + " END" + markerWords + b.Name + "\n"
}

func blockPath(name string) string { return "the block " + name }

// page is a text as lines, and where one block is in it.
type page struct {
	mark     string // The byte order mark, if there is one.
	lines    []string
	endings  document.Endings
	from, to int // Both are 0 if the block is not there.
}

func readPage(text, name string, earlier document.Endings) (*page, error) {
	body := strings.TrimPrefix(text, document.ByteOrderMark)
	p := &page{mark: text[:len(text)-len(body)], endings: document.EndingsOf(text, earlier)}
	p.lines = linesOf(p.endings.Terminate(body))
	var words []string
	for i, line := range p.lines {
		switch m := marker.FindStringSubmatch(line); {
		case m != nil && m[2] == name:
			words, p.from, p.to = append(words, m[1]), max(p.to-1, 0), i+1
		case m != nil && len(words) == 1: // Replacing ours would take the other block with it.
			words = append(words, "other")
		}
	}
	if len(words) > 0 && !slices.Equal(words, []string{"BEGIN", "END"}) {
		return nil, errors.New("it must have one BEGIN line and then one END line for this patch, with no other block between them")
	}
	return p, nil
}

func (p *page) block() string { return withLF(strings.Join(p.lines[p.from:p.to], "")) }

func (p *page) replace(block string) {
	lines := linesOf(p.endings.Convert(block))
	p.lines, p.to = slices.Replace(p.lines, p.from, p.to, lines...), p.from+len(lines)
}

func (p *page) text() string { return p.endings.Finish(p.mark + strings.Join(p.lines, "")) }

// lineBefore returns the first line that contains a text, and is in no patch's block.
func (p *page) lineBefore(text string) (int, error) {
	inside := false
	for i, line := range p.lines {
		if m := marker.FindStringSubmatch(line); m != nil {
			inside = m[1] == "BEGIN"
		} else if !inside && text != "" && strings.Contains(line, text) {
			return i, nil
		}
	}
	if text != "" {
		return 0, errors.New(`no line contains the text that the argument "before" gives`)
	}
	return len(p.lines), nil
}

func (b Block) apply(s String, r Record) (Result, error) {
	p, err := readPage(s.Text, b.Name, r.Endings)
	if err = cmp.Or(b.Check(s.Secret), err); err != nil {
		return Result{}, err
	}
	if !s.Exists && b.Before != "" {
		return Result{}, errors.New(`the object has no such key, so there is no line for the argument "before" to find`)
	}
	old := p.block()
	// A block stays where it is, even if someone has moved it, until before changes.
	if old == "" || r.Block != nil && r.Block.Before != r.digest(b.Before) {
		p.replace("")
		if p.from, err = p.lineBefore(b.Before); err != nil {
			return Result{}, err
		}
		p.to = p.from
	}
	if p.block() != b.lines() {
		p.replace(b.lines())
	}
	r.Block = &blockClaim{Name: b.Name, Now: r.digest(b.lines()), Before: r.digest(b.Before)}
	result := Result{Text: p.text(), Record: r}
	if result.Text != s.Text {
		result.Changes = r.blockChange(old, b.lines())
	}
	return result, nil
}

func undoBlock(s String, r Record) (Result, error) {
	result := Result{Text: s.Text, Record: r}
	switch p, broken := readPage(s.Text, r.Block.Name, r.Endings); {
	case broken == nil && p.block() == "":
	case broken == nil && r.digest(p.block()) == r.Block.Now:
		result.Changes = r.blockChange(p.block(), "")
		p.replace("")
		result.Text = p.text()
	default:
		result.Kept = []string{blockPath(r.Block.Name)}
	}
	return result, nil
}

func (r Record) blockDrift(text string) []string {
	if p, broken := readPage(text, r.Block.Name, r.Endings); broken == nil && r.digest(p.block()) == r.Block.Now {
		return nil
	}
	return []string{blockPath(r.Block.Name)}
}

func (r Record) blockChange(before, after string) []Change {
	change := Change{Path: blockPath(r.Block.Name), Removed: after == ""}
	if !r.Secret {
		change.Before, change.After = quoteInside(before), quoteInside(after)
	}
	return []Change{change}
}

// quoteInside writes the lines between a block's comments on one line.
func quoteInside(block string) string {
	if block == "" {
		return ""
	}
	lines := linesOf(block)
	return strconv.Quote(strings.Join(lines[1:len(lines)-1], ""))
}
