package kinds

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// The values of [Rule.Excludes]. Each is asked only about a child that is not declared.

type excludes = func(declared any, name string, child any) bool

// oneOf allows only one of some fields. An empty string chooses nothing, except as
// the value of an env.
func oneOf(names ...string) excludes {
	return func(declared any, name string, _ any) bool {
		chosen, _ := declared.(map[string]any)
		return slices.Contains(names, name) && slices.ContainsFunc(names, func(other string) bool {
			return chosen[other] != nil && (chosen[other] != "" || other == "value")
		})
	}
}

// oneSource allows only one field beside the name.
func oneSource(declared any, name string, _ any) bool {
	chosen, _ := declared.(map[string]any)
	for other := range chosen {
		if other != "name" {
			return name != "name"
		}
	}
	return false
}

// onlyWithType allows a field only beside one value of type.
func onlyWithType(field, allowed string) excludes { return onlyWith("type", field, allowed) }

// onlyWith allows a field only beside one value of another, the chooser.
func onlyWith(chooser, field, allowed string) excludes {
	return func(declared any, name string, child any) bool {
		chosen, _ := declared.(map[string]any)
		if name == chooser {
			return chosen[field] != nil && child != allowed
		}
		return name == field && !object.IsZero(chosen[chooser]) && chosen[chooser] != allowed
	}
}

// oneServiceAccount keeps a field and its older name from undoing each other. The server
// copies serviceAccountName to serviceAccount, or the other way if it is empty.
func oneServiceAccount(declared any, name string, child any) bool {
	chosen, _ := declared.(map[string]any)
	if name == "serviceAccountName" {
		return chosen["serviceAccount"] != nil && chosen["serviceAccount"] != child
	}
	return name == "serviceAccount" && chosen["serviceAccountName"] == ""
}

// noCAIfInsecure is for an APIService, which is invalid with both.
func noCAIfInsecure(declared any, name string, _ any) bool {
	chosen, _ := declared.(map[string]any)
	return name == "caBundle" && chosen["insecureSkipTLSVerify"] == true
}

// samePortName allows a name to only one port of a container.
func samePortName(declared any, _ string, child any) bool {
	port, _ := child.(map[string]any)
	return slices.ContainsFunc(object.MapsIn(declared), func(other map[string]any) bool {
		return !object.IsZero(port["name"]) && other["name"] == port["name"]
	})
}

// servicePortClash adds that a port with no name must be the only one, and that a
// node port serves one port of a protocol.
func servicePortClash(declared any, name string, child any) bool {
	port, _ := child.(map[string]any)
	isUDP := func(p map[string]any) bool { return p["protocol"] == "UDP" }
	return samePortName(declared, name, child) || slices.ContainsFunc(object.MapsIn(declared), func(other map[string]any) bool {
		return object.IsZero(port["name"]) || object.IsZero(other["name"]) ||
			!object.IsZero(port["nodePort"]) && other["nodePort"] == port["nodePort"] && isUDP(other) == isUDP(port)
	})
}
