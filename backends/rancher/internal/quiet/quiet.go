// Package quiet turns off Norman's debug output before Norman can see that it
// was asked for.
//
// With RANCHER_CLIENT_DEBUG=true, clientbase prints every body, secrets
// included, and its init prints a line that breaks the plugin handshake. So the
// variable must be gone before that init runs. Go initializes ready packages in
// order of import path; this one needs only os, and so comes before the vendor/
// packages of the standard library that clientbase waits for. It must import
// nothing else.
package quiet

import "os"

func init() { _ = os.Unsetenv("RANCHER_CLIENT_DEBUG") }
