package bundle

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/provider/internal/attr"
)

// The attribute record is a bundle's state as JSON, compressed and in base64. The attribute
// content is stored as a salted hash. Older states have both in plain text.

func packRecord(state bundle.State) (string, error) {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	compressor := gzip.NewWriter(encoder)
	err := errors.Join(json.NewEncoder(compressor).Encode(state), compressor.Close(), encoder.Close())
	return text.String(), err
}

func unpackRecord(record string, state *bundle.State) error {
	if strings.HasPrefix(record, "{") {
		return utiljson.Unmarshal([]byte(record), state)
	}
	compressed, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(record)))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(compressed)
	return errors.Join(err, utiljson.Unmarshal(text, state))
}

func sameContent(_, stored, content string, _ *schema.ResourceData) bool {
	return secret.Matches(stored, content)
}

// concealContent keeps new content out of a plan. Its hash is known once there is a salt.
// Terraform then stops a saved plan whose content has changed since, as that of file() can.
func concealContent(prior, planned cty.Value) cty.Value {
	content, salt := argument(planned, "content"), stringAt(prior, "claim")
	switch {
	case content.IsNull(), !content.IsKnown(), content.RawEquals(argument(prior, "content")):
		return planned
	case salt == "":
		return attr.With(planned, "content", cty.UnknownVal(cty.String))
	}
	return attr.With(planned, "content", cty.StringVal(secret.Digest(salt, content.AsString())))
}

// ignoresContent reports whether a plan has left out an edit of the content, as it does
// under ignore_changes. Apply still gets the edited configuration.
func ignoresContent(d *schema.ResourceData) bool {
	stored, configured := stringAt(d.GetRawState(), "content"), stringAt(d.GetRawConfig(), "content")
	return stored != "" && stored == stringAt(d.GetRawPlan(), "content") && stored != configured && !secret.Matches(stored, configured)
}

// saveContent stores the content of a raw configuration or state.
func saveContent(d *schema.ResourceData, from cty.Value, salt string) error {
	switch content := argument(from, "content"); {
	case content.IsNull():
		return nil
	case secret.IsDigest(content.AsString()):
		return d.Set("content", content.AsString())
	default:
		return d.Set("content", secret.Digest(salt, content.AsString()))
	}
}
