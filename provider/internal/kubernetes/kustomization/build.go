package kustomization

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// version is the release of kustomize that goes with the library in go.mod.
const version = "v5.8.1"

// building allows one build at a time, because kustomize keeps its schema in a global.
var building sync.Mutex

// build returns what kustomize build prints for a folder.
func build(path string) (string, error) {
	building.Lock()
	defer building.Unlock()
	openapi.ResetOpenAPI() // The last kustomization may have brought its own.

	files := &disk{FileSystem: filesys.MakeFsOnDisk()}
	content, err := run(files, path)
	if err != nil {
		return "", explain(err, files.sawSecret)
	}
	// As a library, kustomize does not know its version, and writes an invalid label.
	const label = konfig.ManagedbyLabelKey + ": kustomize-"
	return strings.ReplaceAll(string(content), label+provenance.GetProvenance().Semver()+"\n", label+version+"\n"), nil
}

func run(files filesys.FileSystem, path string) (content []byte, err error) {
	// Some mistakes in a kustomization make the library panic.
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("kustomize crashed: %v", problem)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // The command's default.
	objects, err := krusty.MakeKustomizer(options).Run(files, path)
	if err != nil {
		return nil, err
	}
	return objects.AsYaml()
}

// disk notes whether kustomize reads a file that defines or patches a Secret.
type disk struct {
	filesys.FileSystem
	sawSecret bool
}

var aboutSecret = regexp.MustCompile(`(?i)\bkind["']?\s*:\s*["']?Secret\b|secretGenerator`)

func (d *disk) ReadFile(path string) ([]byte, error) {
	content, err := d.FileSystem.ReadFile(path)
	d.sawSecret = d.sawSecret || aboutSecret.Match(content)
	return content, err
}

// Kustomize flattens its errors into text, so only the text tells them apart.
var (
	plugin      = regexp.MustCompile(`unable to load external plugin '(\w+)'`)
	missingFile = regexp.MustCompile(`(?:lstat|open) ([^:]+): no such file or directory`)
	remoteBase  = regexp.MustCompile(`://|git@`) // It is also tried as a file.
	aboutPaths  = regexp.MustCompile(`unable to find one of .*? in directory '[^']+'|file '[^']+' is not in or below '[^']+'`)
)

// explain rewords an error. Kustomize may quote a whole patch or literal, so
// with a Secret involved, only what is known to be safe is shown.
func explain(err error, sawSecret bool) error {
	const renderFirst = "Render the folder with kustomize yourself, and read the result with the file function"
	message := err.Error()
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
	return err
}
