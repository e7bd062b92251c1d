package protocol

import (
	"encoding/json"

	"terraform-provider-ensure/provider/internal/lifecycle"
)

// privateKey holds the lifecycle's part of the private data, which is the SDK's JSON object.
const privateKey = "ensure"

// takePrivate separates the lifecycle's part from the SDK's.
func takePrivate(data []byte) (own *lifecycle.Private, sdks []byte) {
	own = &lifecycle.Private{}
	var keys map[string]json.RawMessage
	if json.Unmarshal(data, &keys) != nil || json.Unmarshal(keys[privateKey], own) != nil {
		return own, data
	}
	delete(keys, privateKey)
	sdks, _ = json.Marshal(keys) // It holds valid JSON only.
	return own, sdks
}

// joinPrivate reverses takePrivate.
func joinPrivate(own lifecycle.Private, sdks []byte) []byte {
	if own == (lifecycle.Private{}) {
		return sdks
	}
	var keys map[string]any
	if keys, _ = decodeJSONObject(sdks); keys == nil { // The SDK may have none.
		keys = map[string]any{}
	}
	keys[privateKey] = own
	data, _ := json.Marshal(keys)
	return data
}

// stored is joinPrivate for a state, which keeps nothing of a plan.
func stored(own *lifecycle.Private, sdks []byte) []byte {
	return joinPrivate(lifecycle.Private{Server: own.Server}, sdks)
}
