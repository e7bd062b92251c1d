package kustomize

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Kustomize flattens its errors into text, so only the text tells them apart.
var (
	plugin      = regexp.MustCompile(`unable to load external plugin '(\w+)'`)
	missingFile = regexp.MustCompile(`(?:lstat|open) ([^:]+): no such file or directory`)
	remoteBase  = regexp.MustCompile(`://|git@`) // It is also tried as a file.
	aboutPaths  = regexp.MustCompile(`unable to find one of .*? in directory '[^']+'|file '[^']+' is not in or below '[^']+'`)
)

// explain rewords an error of kustomize. It may quote a whole patch or literal,
// so with a Secret involved, only what is known to be safe is shown.
func explain(message string, sawSecret bool) error {
	const renderFirst = "Render the folder with kustomize yourself, and read the result with the file function"
	switch {
	case plugin.MatchString(message):
		return fmt.Errorf("it uses the plugin %s, and this provider runs no plugins. %s", plugin.FindStringSubmatch(message)[1], renderFirst)
	case strings.Contains(message, "must specify --enable-helm"):
		return errors.New("it uses helmCharts, and this provider does not run Helm. " + renderFirst)
	case aboutPaths.MatchString(message):
		return errors.New(aboutPaths.FindString(message))
	case missingFile.MatchString(message) && !remoteBase.MatchString(message):
		return fmt.Errorf("the file or folder %s does not exist", missingFile.FindStringSubmatch(message)[1])
	case sawSecret:
		return errors.New("kustomize reported an error. It is not shown, because it may quote a Secret's value. " +
			"To see it, run `kustomize build` or `kubectl kustomize` on the folder")
	}
	return errors.New(message)
}
