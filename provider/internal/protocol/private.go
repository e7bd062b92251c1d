package protocol

import "encoding/json"

// saidStaysKey is a key in a plan's private data, which is the SDK's JSON object.
// It tells apply that the plan has said that a destroyed resource's object stays.
// Where the plan could not say so, as before Terraform 1.3, apply does.
const saidStaysKey = "ensure_said_stays"

func privateKeys(private []byte) map[string]json.RawMessage {
	var keys map[string]json.RawMessage
	if json.Unmarshal(private, &keys) != nil || keys == nil {
		return map[string]json.RawMessage{}
	}
	return keys
}

func withSaidStays(private []byte) []byte {
	keys := privateKeys(private)
	keys[saidStaysKey] = json.RawMessage("true")
	private, _ = json.Marshal(keys) // It holds valid JSON only.
	return private
}

// takeSaidStays removes the key, so that it never reaches a state.
func takeSaidStays(private []byte) (rest []byte, found bool) {
	keys := privateKeys(private)
	if keys[saidStaysKey] == nil {
		return private, false
	}
	delete(keys, saidStaysKey)
	rest, _ = json.Marshal(keys)
	return rest, true
}
