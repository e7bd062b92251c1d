package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// titleArgument says which argument of a function is the title of an error or a warning.
var titleArgument = map[string]int{
	"report.Warn": 1, "aboutContent": 1, ".Warn": 0, ".warn": 0, "protoError": 0, "failure": 0, "textDiagnostics": 0, "warning": 0,
}

// titlesAt returns a pattern for each title that a node gives.
func titlesAt(node ast.Node) (patterns []string) {
	switch n := node.(type) {
	case *ast.CallExpr:
		name := nameOf(n.Fun)
		if at, ok := titleArgument[name]; ok && at < len(n.Args) {
			return []string{patternOf(n.Args[at])}
		}
	case *ast.CompositeLit:
		if nameOf(n.Type) == "Warning" && len(n.Elts) > 0 {
			return []string{patternOf(n.Elts[0])}
		}
	case *ast.KeyValueExpr:
		if nameOf(n.Key) == "Summary" {
			return []string{patternOf(n.Value)}
		}
		if regexp.MustCompile(`^Op[A-Z]|^CreateVerb$`).MatchString(nameOf(n.Key)) { // The verb of the lifecycle's error.
			return []string{"Cannot " + patternOf(n.Value) + " "}
		}
	case *ast.AssignStmt:
		if nameOf(n.Lhs[0]) == "summary" && n.Tok != token.ADD_ASSIGN {
			return []string{patternOf(n.Rhs[0])}
		}
		if call, ok := n.Rhs[0].(*ast.CallExpr); ok && nameOf(n.Lhs[0]) == ".CreateVerb" { // Its default.
			return []string{"Cannot " + patternOf(call.Args[len(call.Args)-1]) + " "}
		}
	case *ast.FuncDecl:
		if n.Name.Name == "Summary" {
			if last, ok := n.Body.List[len(n.Body.List)-1].(*ast.ReturnStmt); ok {
				return []string{patternOf(last.Results[0])}
			}
		}
	}
	return nil
}

// nameOf returns ".warn" for t.warn, and keeps only the package names that matter here.
func nameOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		if owner := nameOf(e.X); owner == "report" || owner == "fmt" {
			return owner + "." + e.Sel.Name
		}
		return "." + e.Sel.Name
	}
	return ""
}

// patternOf returns a regular expression for the text of an expression.
func patternOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(e.Value); err == nil {
			return regexp.MustCompile(`%[sqdv]`).ReplaceAllString(regexp.QuoteMeta(text), ".*")
		}
	case *ast.BinaryExpr:
		return patternOf(e.X) + patternOf(e.Y)
	case *ast.CallExpr:
		if nameOf(e.Fun) == "fmt.Sprintf" {
			return patternOf(e.Args[0])
		}
	}
	return ".*"
}

func titlesInTheCode(t *testing.T) (patterns []*regexp.Regexp) {
	t.Helper()
	onlyPassedOn := regexp.MustCompile(`^(Cannot )?[.*: ]*$`)
	for name, text := range filesUnder(t, "provider", "backends") {
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			for _, pattern := range slices.DeleteFunc(titlesAt(node), onlyPassedOn.MatchString) {
				patterns = append(patterns, regexp.MustCompile("^"+pattern))
			}
		}
	}
	return patterns
}

func TestTroubleshootingHasEveryTitleAndNoOther(t *testing.T) {
	const page = "website/docs/guides/troubleshooting.md"
	var listed []string
	for _, cell := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(filesUnder(t, page)[page], -1) {
		listed = append(listed, strings.Split(cell[1], "`, `")...)
	}
	patterns := titlesInTheCode(t)
	for _, pattern := range patterns {
		if !slices.ContainsFunc(listed, pattern.MatchString) {
			t.Errorf("%s has no title that matches %q", page, pattern)
		}
	}
	for _, title := range listed {
		if !slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(title) }) {
			t.Errorf("%s has the title %q, which the provider never gives", page, title)
		}
	}
}
