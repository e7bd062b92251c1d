package kustomize

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// folderVariable makes a program the child that builds that folder.
const folderVariable = "ENSURE_INTERNAL_KUSTOMIZE_FOLDER"

// report is one line of the child's output. Each adds to the ones before it.
type report struct {
	SawSecret bool    `json:",omitempty"`
	Content   *string `json:",omitempty"`
	Error     string  `json:",omitempty"`
}

func (r report) send() { _ = json.NewEncoder(os.Stdout).Encode(r) }

// This is not in main, because a user's test may hold the provider too.
func init() {
	folder, isChild := os.LookupEnv(folderVariable)
	if !isChild {
		return
	}
	// The parent decides when to stop, also after Ctrl-C.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	log.SetFlags(0)
	build(folder).send()
	os.Exit(0)
}

func build(folder string) (result report) {
	// Some mistakes in a kustomization make the library panic.
	defer func() {
		if problem := recover(); problem != nil {
			result = report{Error: fmt.Sprint("kustomize crashed: ", problem)}
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // The command's default.
	objects, err := krusty.MakeKustomizer(options).Run(disk{filesys.MakeFsOnDisk()}, folder)
	if err != nil {
		return report{Error: err.Error()}
	}
	content, err := objects.AsYaml()
	if err != nil {
		return report{Error: err.Error()}
	}
	// As a library, kustomize does not know its version, and writes an invalid label.
	const label = konfig.ManagedbyLabelKey + ": kustomize-"
	return report{Content: new(strings.ReplaceAll(string(content), label+provenance.GetProvenance().Semver()+"\n", label+Version+"\n"))}
}

// disk reports each file that defines or patches a Secret, before kustomize can fail on it.
type disk struct{ filesys.FileSystem }

var aboutSecret = regexp.MustCompile(`(?i)\bkind["']?\s*:\s*["']?Secret\b|secretGenerator`)

func (d disk) ReadFile(path string) ([]byte, error) {
	content, err := d.FileSystem.ReadFile(path)
	if aboutSecret.Match(content) {
		report{SawSecret: true}.send()
	}
	return content, err
}
