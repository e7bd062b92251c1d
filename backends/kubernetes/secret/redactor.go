package secret

import (
	"regexp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Redactor hides values in a message about an object. It takes the forms in which a user
// declared the object, and those in which the server had it.
//
// A Secret's values and a container's env are hidden in all of them. So is every other
// declared string, unless showValues is set, since a provider cannot see which ones are
// sensitive. Names, images and types are not: they say what a message is about.
func Redactor(showValues bool, declared, live []map[string]any) redact.Redactor {
	var found collector
	var secrets []string
	for i, content := range slices.Concat(declared, live) {
		secrets = append(secrets, dataValues(content)...)
		found.all = i < len(declared) && !showValues
		found.addObject(content)
	}
	names := strings.Join(found.names, " ")
	values := slices.DeleteFunc(found.values, func(value string) bool { return strings.Contains(names, value) })
	return redact.New(append(secrets, values...)...)
}

// publicField matches the fields whose value names something, or is one of a few words.
var publicField = regexp.MustCompile(`^(name|namespace|kind|apiVersion|image|type|protocol|operator|effect)$|[a-z](Name|Policy)$`)

type collector struct {
	all           bool // Whether to collect more values than those of env.
	names, values []string
}

func (c *collector) addObject(content map[string]any) {
	root := kinds.RulesOf(object.RefOf(content))
	for name, value := range content {
		switch name {
		case "status":
		case "metadata":
			c.names = append(c.names, object.String(content, name, "name"), object.String(content, name, "namespace"))
			for _, section := range []string{"labels", "annotations"} {
				c.add(object.Get(content, name, section), root.Child(name).Child(section), false)
			}
		default:
			c.add(value, root.Child(name), publicField.MatchString(name))
		}
	}
}

func (c *collector) addEnv(list any) {
	for _, variable := range object.MapsIn(list) {
		c.values = append(c.values, object.String(variable, "value"))
	}
}

func (c *collector) add(value any, rule *kinds.Rule, public bool) {
	switch v := value.(type) {
	case map[string]any:
		for name, below := range v {
			if name == "env" {
				c.addEnv(below)
			}
			if name == "finalizers" && rule != kinds.NoRule && !rule.HasUserKeys() { // They say what a delete waits for.
				continue
			}
			c.add(below, rule.Child(name), !rule.HasUserKeys() && publicField.MatchString(name))
		}
	case []any:
		for _, item := range v {
			c.add(item, rule, false)
		}
	case string:
		if public {
			c.names = append(c.names, v)
		} else if c.all {
			c.values = append(c.values, v)
		}
	}
}
