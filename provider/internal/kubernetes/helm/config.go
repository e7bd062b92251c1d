package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/chart/fetch"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/release"
	"terraform-provider-ensure/provider/internal/attr"
)

// configOf reads a raw configuration, and what the state has locked.
func configOf(state, config cty.Value) (release.Config, error) {
	c := release.Config{
		Source:            sourceOf(config),
		WriteOnlyRevision: stringAt(config, "set_wo_revision"), Regenerate: stringAt(config, "regenerate"),
		Revision: intAt(state, "revision"), Patience: time.Duration(cmp.Or(intAt(config, "timeout"), defaultTimeout)) * time.Second,
		SkipCRDs: isSet(config, "skip_crds"), UpgradeCRDs: isSet(config, "upgrade_crds"), SkipHooks: isSet(config, "disable_webhooks"),
	}
	if sourceOf(state) == c.Source {
		c.Lock = fetch.Lock{Version: stringAt(state, "resolved_version"), Digest: stringAt(state, "digest")}
	}
	c.SameValues = !slices.ContainsFunc([]string{"values", "set", "set_list", "set_wo_revision", "regenerate"}, func(name string) bool {
		was, now := attr.At(state, name), config.GetAttr(name)
		return !was.RawEquals(now) && (!isEmpty(was) || !isEmpty(now))
	})
	c.Source.Access = fetch.Access{
		Username: stringAt(config, "repository_username"), Password: stringAt(config, "repository_password"),
		CAFile: stringAt(config, "repository_ca_file"), CertFile: stringAt(config, "repository_cert_file"), KeyFile: stringAt(config, "repository_key_file"),
	}
	c.Values.Values = stringsAt(config, "values")
	for _, list := range attr.Elements(config.GetAttr("set_list")) {
		c.Values.SetList = append(c.Values.SetList, values.SetList{Name: stringAt(list, "name"), Items: stringsAt(list, "value")})
	}
	var errs [3]error
	c.Values.Set, errs[0] = setsAt(config, "set")
	c.Values.SetSensitive, errs[1] = setsAt(config, "set_sensitive")
	c.Values.SetWriteOnly, errs[2] = setsAt(config, "set_wo")
	return c, errors.Join(errs[:]...)
}

func isEmpty(v cty.Value) bool { return v.IsNull() || v.CanIterateElements() && v.LengthInt() == 0 }

func sourceOf(v cty.Value) fetch.Source {
	return fetch.Source{Repository: stringAt(v, "repository"), Chart: stringAt(v, "chart"), Version: stringAt(v, "version")}
}

func setsAt(config cty.Value, argument string) ([]values.Set, error) {
	var sets []values.Set
	for i, element := range attr.Elements(config.GetAttr(argument)) {
		fields := map[string]string{}
		if !element.IsNull() {
			for key, value := range element.AsValueMap() {
				if !slices.Contains([]string{"name", "value", "type"}, key) {
					return nil, fmt.Errorf("%s[%d] has a key other than name, value and type", argument, i)
				}
				fields[key] = attr.KnownString(value)
			}
		}
		if fields["name"] == "" {
			return nil, fmt.Errorf("%s[%d] has no name", argument, i)
		}
		sets = append(sets, values.Set{Name: fields["name"], Value: fields["value"], Type: values.Type(fields["type"])})
	}
	return sets, nil
}

func stringAt(v cty.Value, name string) string { return attr.KnownString(attr.At(v, name)) }

func isSet(v cty.Value, name string) bool { return attr.At(v, name).RawEquals(cty.True) }

func intAt(v cty.Value, name string) int {
	number := attr.At(v, name)
	if number.IsNull() {
		return 0
	}
	n, _ := number.AsBigFloat().Int64()
	return int(n)
}

func stringsAt(v cty.Value, name string) []string {
	var texts []string
	for _, text := range attr.Elements(attr.At(v, name)) {
		texts = append(texts, attr.KnownString(text))
	}
	return texts
}
