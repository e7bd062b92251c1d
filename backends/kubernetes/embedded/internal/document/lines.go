package document

import "strings"

// ByteOrderMark may start a text, and is no part of its first line.
const ByteOrderMark = "\uFEFF"

// Endings is how the lines of a text end. Edits keep that.
type Endings struct {
	CRLF bool `json:"crlf,omitempty"`
	// Unterminated says that the last line has no line break.
	Unterminated bool `json:"unterminated,omitempty"`
}

// EndingsOf returns those of a text. Where removed lines have left no sign of them,
// the earlier ones hold.
func EndingsOf(text string, earlier Endings) Endings {
	e := earlier
	if first, _, found := strings.Cut(text, "\n"); found {
		e.CRLF = strings.HasSuffix(first, "\r")
	}
	if !endsBlank(text) {
		e.Unterminated = !strings.HasSuffix(text, "\n")
	}
	return e
}

// endsBlank reports whether a text has no last line, or an empty one.
func endsBlank(text string) bool {
	text = withoutBreak(strings.TrimPrefix(text, ByteOrderMark))
	return text == "" || strings.HasSuffix(text, "\n")
}

func withoutBreak(text string) string {
	if rest, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(rest, "\r")
	}
	return text
}

// Convert gives these line breaks to a text that has only \n.
func (e Endings) Convert(text string) string {
	if e.CRLF {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// Terminate ends the last line, so that an edit can treat all lines alike.
func (e Endings) Terminate(text string) string {
	if strings.TrimPrefix(text, ByteOrderMark) == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + e.Convert("\n")
}

// Finish undoes [Endings.Terminate].
func (e Endings) Finish(text string) string {
	if e.Unterminated && !endsBlank(text) {
		return withoutBreak(text)
	}
	return text
}

// source is a text whose last line is terminated.
type source string

func (s source) lineStart(i int) int {
	start := strings.LastIndexByte(string(s[:i]), '\n') + 1
	if start == 0 && strings.HasPrefix(string(s[:i]), ByteOrderMark) {
		return len(ByteOrderMark)
	}
	return start
}

// nextLine returns the start of the line after the one that has an offset.
func (s source) nextLine(i int) int {
	if n := strings.IndexByte(string(s[i:]), '\n'); n >= 0 {
		return i + n + 1
	}
	return len(s)
}

// lineEnd returns the offset of the line break.
func (s source) lineEnd(i int) int { return i + len(withoutBreak(string(s[i:s.nextLine(i)]))) }

func (s source) column(i int) int { return i - s.lineStart(i) }

func (s source) isSpace(from, to int) bool { return strings.TrimSpace(string(s[from:to])) == "" }

// isFiller reports whether the rest of a line is empty or a comment.
func (s source) isFiller(i int) bool {
	rest := strings.TrimSpace(string(s[i:s.nextLine(i)]))
	return rest == "" || rest[0] == '#'
}

// fillers counts the comments and empty lines from the start of one line to that of another.
func (s source) fillers(from, to int) int {
	count := 0
	for ; from < to; from = s.nextLine(from) {
		if s.isFiller(from) {
			count++
		}
	}
	return count
}

func (s source) splice(from, to int, text string) source { return s[:from] + source(text) + s[to:] }
