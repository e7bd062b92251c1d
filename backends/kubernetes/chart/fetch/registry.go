package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"terraform-provider-ensure/backends/kubernetes/chart"
)

const (
	maxManifestSize = 4 << 20
	maxTags         = 100_000
)

// chartLayers lists the media types of a chart's archive: today's, and an older one.
var chartLayers = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// fromRegistry uses the library under Helm's registry client, which itself can be neither
// cancelled nor limited. A tag has "_" where a version has "+".
func (f *Fetcher) fromRegistry(ctx context.Context, client *client, address, wanted string) (*chart.Chart, string, error) {
	ref, err := registry.ParseReference(strings.ReplaceAll(address, "+", "_"))
	if err != nil {
		return nil, "", err
	}
	repository := &remote.Repository{Reference: ref, PlainHTTP: client.access.PlainHTTP, Client: &auth.Client{
		Client: client.http(false), Cache: client.tokens, Credential: client.login,
	}}
	isDigest := ref.ValidateReferenceAsDigest() == nil
	version := strings.ReplaceAll(ref.Reference, "_", "+")
	if ref.Reference == "" {
		if version, err = f.chooseTag(ctx, client, repository, wanted); err != nil {
			return nil, "", err
		}
		ref.Reference = strings.ReplaceAll(version, "+", "_")
	}
	c, err := f.charts.get(ctx, request{ref.String(), client.access}, func() (*chart.Chart, error) {
		return retry(ctx, client, func(ctx context.Context) (*chart.Chart, error) {
			c, err := f.pull(ctx, repository, ref.Reference)
			return c, explainRegistry(err, ref)
		})
	})
	if err != nil {
		return nil, "", err
	}
	if isDigest {
		version = c.Version
	}
	if _, err := choose([]string{version}, wanted); wanted != "" && err != nil {
		return nil, "", fmt.Errorf("the address names the version %s, but version is %q. Remove one of them", version, wanted)
	}
	return c, version, nil
}

func (f *Fetcher) chooseTag(ctx context.Context, client *client, repository *remote.Repository, wanted string) (string, error) {
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(wanted, "v")); err == nil {
		return wanted, nil // Some registries let nobody list tags.
	}
	versions, err := f.tags.get(ctx, request{repository.Reference.String(), client.access}, func() ([]string, error) {
		return retry(ctx, client, func(ctx context.Context) (versions []string, err error) {
			pages := 0
			err = repository.Tags(ctx, "", func(tags []string) error {
				for _, tag := range tags {
					versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
				}
				if pages++; len(versions)+pages > maxTags {
					return fmt.Errorf("the registry lists more than %d tags. Set version to one of them", maxTags)
				}
				return nil
			})
			return versions, explainRegistry(err, repository.Reference)
		})
	})
	if err != nil {
		return "", err
	}
	// A tag such as 20240101 is no version, though it would pass for one.
	return choose(slices.DeleteFunc(slices.Clone(versions), func(tag string) bool { return tag != wanted && strings.Count(tag, ".") < 2 }), wanted)
}

func (f *Fetcher) pull(ctx context.Context, repository *remote.Repository, reference string) (*chart.Chart, error) {
	about, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if about.Size > maxManifestSize {
		return nil, fmt.Errorf("its manifest is over the limit of %d MiB", maxManifestSize>>20)
	}
	text, err := content.ReadAll(body, about)
	if err != nil {
		return nil, err
	}
	var manifest ocispec.Manifest
	_ = json.Unmarshal(text, &manifest) // Anything else has no layers.
	at := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool { return slices.Contains(chartLayers, layer.MediaType) })
	if at < 0 {
		return nil, errors.New("it is not a Helm chart. It may be a container image")
	}
	layer := manifest.Layers[at]
	if layer.Size > chart.MaxSize {
		return nil, fmt.Errorf("its archive is over the limit of %d MiB", chart.MaxSize>>20)
	}
	if c := f.cache.get(layer.Digest.String()); c != nil {
		return c, nil
	}
	archive, err := content.FetchAll(ctx, repository.Blobs(), layer)
	if err != nil {
		return nil, err
	}
	return f.cache.add(archive)
}

// explainRegistry replaces the errors that quote a whole URL, or the server's own text.
func explainRegistry(err error, ref registry.Reference) error {
	refusal, isRefusal := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case isRefusal:
		return statusError(refusal.URL, refusal.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		return fmt.Errorf("the registry has no such chart, or no version %s of it", ref.Reference)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return fmt.Errorf("the registry needs a login. Set repository_username and repository_password, or run helm registry login %s", ref.Registry)
	case errors.Is(err, content.ErrMismatchedDigest):
		return errors.New("what the registry sent does not match its digest")
	}
	return err
}
