package api

import (
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The API server answers 500 for some faults of the request or of the object. It would
// repeat those, and only their text tells them from an outage. A webhook's own words
// come after a prefix, and so never match.
var (
	tooLarge = regexp.MustCompile(`^(Internal error occurred: )?(etcdserver: request is too large|rpc error: code = ResourceExhausted desc = .*larger than max)`)
	// schemaMismatch is how the field manager says that it cannot read an object.
	schemaMismatch = regexp.MustCompile(`(?s)^(Internal error occurred: )?(failed to create typed \w+ object|` +
		`(\.|errors:|failed to (convert|prune|merge|update|compare|add back) )` +
		`.*(field not declared in schema|: expected (numeric|string|boolean|list|map)|duplicate entries for key|associative list ))`)
)

func isFinal(body []byte) bool {
	message := statusMessage(nil, body)
	return tooLarge.MatchString(message) || schemaMismatch.MatchString(message)
}

// IsTooLarge reports whether the cluster's storage refused an object for its size. A
// dry run does not find that out.
func IsTooLarge(err error) bool { return says(err, tooLarge) }

// IsSchemaMismatch reports whether a server-side apply failed because its content, or
// the stored object, does not fit the schema.
func IsSchemaMismatch(err error) bool { return says(err, schemaMismatch) }

func says(err error, words *regexp.Regexp) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && words.MatchString(status.ErrStatus.Message)
}
