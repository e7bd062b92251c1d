package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"terraform-provider-ensure/backends/kubernetes/chart"
)

// index is the part of an index.yaml that says where each version is.
type index struct {
	Entries map[string][]struct {
		Version string
		URLs    []string
	}
}

func (f *Fetcher) fromRepository(ctx context.Context, client *client, repository *url.URL, name, wanted string) (*chart.Chart, string, error) {
	address := repository.JoinPath("index.yaml")
	listed, err := f.indexes.get(ctx, request{address.String(), client.access}, func() (index, error) { return readIndex(ctx, client, address) })
	if err != nil {
		return nil, "", err
	}
	links := map[string]string{}
	for _, entry := range listed.Entries[name] {
		if len(entry.URLs) > 0 && links[entry.Version] == "" {
			links[entry.Version] = entry.URLs[0]
		}
	}
	if len(links) == 0 {
		return nil, "", errors.New("the repository has no chart of that name")
	}
	version, err := choose(slices.Collect(maps.Keys(links)), wanted)
	if err != nil {
		return nil, "", err
	}
	link, err := url.Parse(links[version])
	if err != nil {
		return nil, "", fmt.Errorf("the index gives no valid address for version %s", version)
	}
	if !link.IsAbs() {
		link = address.ResolveReference(link)
		if link.RawQuery == "" && originOf(link) == client.origin {
			link.RawQuery = repository.RawQuery // It may be a signature for the whole repository.
		}
	}
	var c *chart.Chart
	switch link.Scheme {
	case "oci":
		source := Source{Chart: links[version], Version: version, Access: client.accessTo(&url.URL{Scheme: "https", Host: link.Host})}
		c, _, err = f.download(ctx, source, link)
	case "http", "https":
		c, err = f.fromURL(ctx, client, link)
	default:
		err = fmt.Errorf("the index gives an address with the scheme %q for version %s. Only https, http and oci are supported", link.Scheme, version)
	}
	return c, version, err
}

func readIndex(ctx context.Context, client *client, address *url.URL) (index, error) {
	var listed index
	text, err := client.get(ctx, address, MaxIndexSize, false)
	if err != nil {
		return listed, err
	}
	unmarshal := yaml.Unmarshal
	if json.Valid(text) { // Not all JSON is YAML.
		unmarshal = json.Unmarshal
	}
	if unmarshal(text, &listed) != nil || listed.Entries == nil {
		return listed, fmt.Errorf("%s is not the index of a chart repository", display(address))
	}
	return listed, nil
}

func (f *Fetcher) fromURL(ctx context.Context, client *client, address *url.URL) (*chart.Chart, error) {
	return f.charts.get(ctx, request{address.String(), client.access}, func() (*chart.Chart, error) {
		archive, err := client.get(ctx, address, chart.MaxSize, true)
		if err != nil {
			return nil, err
		}
		return f.cache.add(archive)
	})
}

// choose returns the version that is written just like the wanted one, or else the newest in its range.
func choose(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return "", fmt.Errorf("%q is neither a version nor a range such as ~1.2", wanted)
	}
	parsed := map[string]*semver.Version{}
	for _, version := range versions {
		if v, err := semver.NewVersion(version); err == nil {
			parsed[version] = v
		}
	}
	newest := slices.SortedFunc(maps.Keys(parsed), func(a, b string) int { return cmp.Or(parsed[b].Compare(parsed[a]), cmp.Compare(b, a)) })
	for _, version := range newest {
		if constraint.Check(parsed[version]) {
			return version, nil
		}
	}
	problem := fmt.Sprintf("no version matches %q", wanted)
	if wanted == "" {
		problem = "it has no stable version, so set version"
	}
	return "", fmt.Errorf("%s. The newest are: %s", problem, cmp.Or(strings.Join(newest[:min(len(newest), 5)], ", "), "none"))
}
