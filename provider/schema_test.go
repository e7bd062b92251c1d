package provider

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

var extend = flag.Bool("extend", false, "add new names to testdata/schema.txt")

func typeText(t tftypes.Type) string {
	switch t := t.(type) {
	case tftypes.List:
		return "list(" + typeText(t.ElementType) + ")"
	case tftypes.Set:
		return "set(" + typeText(t.ElementType) + ")"
	case tftypes.Map:
		return "map(" + typeText(t.ElementType) + ")"
	case tftypes.Object:
		var parts []string
		for name, below := range t.AttributeTypes {
			parts = append(parts, name+"="+typeText(below))
		}
		slices.Sort(parts)
		return "object(" + strings.Join(parts, ",") + ")"
	}
	return strings.ToLower(strings.TrimPrefix(t.String(), "tftypes."))
}

// schemaLines gives each attribute and block as "path type".
func schemaLines(prefix string, b *tfprotov5.SchemaBlock) []string {
	var lines []string
	for _, a := range b.Attributes {
		lines = append(lines, prefix+a.Name+" "+typeText(a.Type))
	}
	for _, nested := range b.BlockTypes {
		lines = append(append(lines, prefix+nested.TypeName+" block"), schemaLines(prefix+nested.TypeName+".", nested.Block)...)
	}
	return lines
}

func servedSchema(t *testing.T) *tfprotov5.GetProviderSchemaResponse {
	t.Helper()
	resp, err := New("test").GetProviderSchema(t.Context(), &tfprotov5.GetProviderSchemaRequest{})
	if err != nil || len(resp.Diagnostics) > 0 {
		t.Fatal(err, resp)
	}
	return resp
}

func readLines(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func TestSchemaIsValidForTheSDK(t *testing.T) {
	if err := build("test", backends()).InternalValidate(); err != nil {
		t.Error(err)
	}
}

// peer-paths.txt lists kubernetes_deployment_v1 of hashicorp/kubernetes 3.1.0.
func TestEveryPathOfThePeerHasItsSpellingAndType(t *testing.T) {
	ours := schemaLines("", servedSchema(t).ResourceSchemas["ensure_kubernetes_deployment"].Block)
	for _, line := range readLines(t, "testdata/peer-paths.txt") {
		if !slices.Contains(ours, line) {
			t.Errorf("missing: %s", line)
		}
	}
}

// A released name is a promise, so the snapshot only ever grows.
func TestReleasedNamesAndTypesStay(t *testing.T) {
	served := servedSchema(t)
	now := schemaLines("provider.", served.Provider.Block)
	for prefix, schemas := range map[string]map[string]*tfprotov5.Schema{
		"": served.ResourceSchemas, "data.": served.DataSourceSchemas, "list.": served.ListResourceSchemas,
		"ephemeral.": served.EphemeralResourceSchemas,
	} {
		for name, s := range schemas {
			now = append(now, schemaLines(prefix+name+".", s.Block)...)
		}
	}
	for name, a := range served.ActionSchemas {
		now = append(now, schemaLines("action."+name+".", a.Schema.Block)...)
	}
	for typeName, r := range build("test", backends()).ResourcesMap {
		if r.Identity == nil {
			continue
		}
		for name := range r.Identity.SchemaMap() {
			now = append(now, fmt.Sprintf("identity.%s.%s string", typeName, name))
		}
	}

	const snapshot = "testdata/schema.txt"
	released := readLines(t, snapshot)
	for _, line := range released {
		if !slices.Contains(now, line) {
			t.Errorf("a released name has gone or changed its type: %s", line)
		}
	}
	slices.Sort(now)
	switch {
	case t.Failed() || len(now) == len(released):
	case !*extend:
		t.Error("the schema has new names: run go test ./provider -extend")
	default:
		if err := os.WriteFile(snapshot, []byte(strings.Join(now, "\n")+"\n"), 0o600); err != nil {
			t.Error(err)
		}
	}
}

func TestCredentialsAreSensitive(t *testing.T) {
	found := 0
	for _, backend := range servedSchema(t).Provider.Block.BlockTypes {
		for _, a := range backend.Block.Attributes {
			if slices.ContainsFunc([]string{"token", "secret", "password", "_key"}, func(word string) bool { return strings.HasSuffix(a.Name, word) }) {
				found++
				if !a.Sensitive {
					t.Errorf("%s.%s is not sensitive", backend.TypeName, a.Name)
				}
			}
		}
	}
	if found == 0 {
		t.Error("no credentials were found")
	}
}
