package chart

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Document is one object of a chart.
type Document struct {
	Template string     // Such as "grafana/templates/service.yaml".
	Ref      object.Ref // As it is written: the namespace may be empty.
	// Content has no nulls, and a Secret's stringData is folded into its data.
	Content map[string]any
	Hook    *Hook // Nil for an ordinary object.

	// Sensitive lists the fields that depend on a generated value, or on a Secret that
	// the chart looked up, even through a hash. They must reach no plan, state or log.
	Sensitive []object.Path
	// Unknown lists the fields of a preview that hold a placeholder. Apply draws them.
	Unknown []object.Path
	// Kept lists the fields that keep the value found in the cluster, because the
	// generated values in them could not be recovered.
	Kept []object.Path
}

// Hook is what a hook's annotations say.
type Hook struct {
	Events         []string // Such as "pre-install".
	Weight         int
	DeletePolicies []string // Such as "hook-succeeded".
}

var (
	separator   = regexp.MustCompile(`(?m)^---`)
	linePattern = regexp.MustCompile(`yaml: line (\d+):`)
)

// Parse returns the objects of a template's output, with those of its lists. It accepts
// what Helm accepts, such as a repeated key. Like Helm, it leaves out a hook with an
// unknown event. Its errors quote nothing of the text.
func Parse(template, text string) ([]Document, error) { return parse(template, text, false) }

// parse ends the objects of a template's output as Helm 4.2 does, which shows in a last
// block of text that starts with |+. It drops the blank lines before a separator, and adds
// a line break to the last object unless that is a hook.
func parse(template, text string, isOutput bool) ([]Document, error) {
	var documents []Document
	line := 0
	parts := separator.Split(text, -1)
	for i, part := range parts {
		trimmed := strings.TrimLeft(part, " \t\r\n")
		line += strings.Count(part[:len(part)-len(trimmed)], "\n")
		ended := strings.TrimSuffix(trimmed, "\n") + "\n"
		written := ended
		if isOutput && i == len(parts)-1 {
			written = trimmed + "\n"
		} else if isOutput {
			ended = strings.TrimRight(trimmed, " \t\r\n") + "\n"
			written = ended
		}
		content, err := decode(written)
		if hook, _ := hookOf(content); hook != nil && written != ended {
			content, err = decode(ended)
		}
		if err != nil {
			return nil, fmt.Errorf("%s does not give a valid YAML object: check line %d of its output", template, line+lineOf(err))
		}
		if hook, known := hookOf(content); known && len(content) > 0 {
			found, err := objectsIn(content, Document{Template: template, Hook: hook})
			if err != nil {
				return nil, fmt.Errorf("%s, at line %d of its output: %w", template, line+1, err)
			}
			documents = append(documents, found...)
		}
		line += strings.Count(trimmed, "\n")
	}
	return documents, nil
}

func decode(text string) (content map[string]any, err error) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &content)
	}
	return content, err
}

func lineOf(err error) int {
	line := 1
	if m := linePattern.FindStringSubmatch(err.Error()); m != nil {
		line, _ = strconv.Atoi(m[1])
	}
	return line
}

func objectsIn(content map[string]any, d Document) ([]Document, error) {
	ref := object.RefOf(content)
	items, hasItems := content["items"]
	switch {
	case ref.APIVersion == "" || ref.Kind == "":
		return nil, errors.New("the object has no apiVersion or no kind")
	case !hasItems || !strings.HasSuffix(ref.Kind, "List"):
		settleNulls(content, "", ref.IsSecret() || ref.Is("", "ConfigMap"))
		d.Ref, d.Content = ref, secret.FoldStringData(content)
		return []Document{d}, nil
	}
	var documents []Document
	for _, item := range object.MapsIn(items) {
		if item["kind"] == nil && item["apiVersion"] == nil {
			item["apiVersion"], item["kind"] = ref.APIVersion, strings.TrimSuffix(ref.Kind, "List")
		}
		// Helm reads whether it is a hook from the list, and never from the item.
		for _, name := range hookAnnotations {
			unstructured.RemoveNestedField(item, "metadata", "annotations", name)
			if value := object.String(content, "metadata", "annotations", name); value != "" {
				_ = unstructured.SetNestedField(item, value, "metadata", "annotations", name)
			}
		}
		found, err := objectsIn(item, d)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// settleNulls drops each null, apart from those that the server stores as an empty string.
func settleNulls(value any, name string, hasData bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			settleNulls(item, "", hasData)
		}
	case map[string]any:
		holdsStrings := slices.Contains([]string{"labels", "annotations", "matchLabels", "nodeSelector"}, name) ||
			hasData && slices.Contains([]string{"data", "stringData", "binaryData"}, name)
		for key, field := range v {
			switch {
			case field != nil:
				settleNulls(field, key, hasData)
			case holdsStrings:
				v[key] = ""
			default:
				delete(v, key)
			}
		}
	}
}

var hookAnnotations = []string{"helm.sh/hook", "helm.sh/hook-weight", "helm.sh/hook-delete-policy"}

var knownEvent = regexp.MustCompile(`^((pre|post)-(install|upgrade|delete|rollback)|test)$`)

func hookOf(content map[string]any) (hook *Hook, known bool) {
	annotations := object.Map(content, "metadata", "annotations")
	if _, isHook := annotations["helm.sh/hook"]; !isHook {
		return nil, true
	}
	words := func(name string) []string {
		return strings.FieldsFunc(strings.ToLower(object.String(annotations, name)), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	hook = &Hook{Events: words("helm.sh/hook"), DeletePolicies: words("helm.sh/hook-delete-policy")}
	hook.Weight, _ = strconv.Atoi(fmt.Sprint(annotations["helm.sh/hook-weight"])) // Helm too reads anything else as 0.
	for i, event := range hook.Events {
		if event == "test-success" {
			hook.Events[i] = "test"
		} else if !knownEvent.MatchString(event) {
			return nil, false
		}
	}
	return hook, len(hook.Events) > 0
}

func byKind(a, b Document) int { return kinds.CompareAsHelm(a.Ref, b.Ref) }

func byWeight(a, b Document) int {
	return cmp.Or(cmp.Compare(a.Hook.Weight, b.Hook.Weight), cmp.Compare(a.Ref.Name, b.Ref.Name), byKind(a, b))
}

// lastOfEach keeps the last copy of each object. Helm writes them all, and may leave any of them.
func lastOfEach(documents []Document, namespace string) []Document {
	var unique []Document
	at := map[string]int{}
	for _, d := range documents {
		ref := d.Ref
		ref.Namespace = cmp.Or(ref.Namespace, namespace)
		if i, seen := at[ref.Key()]; seen && ref.Name != "" {
			unique[i] = d
			continue
		}
		at[ref.Key()] = len(unique)
		unique = append(unique, d)
	}
	return unique
}
