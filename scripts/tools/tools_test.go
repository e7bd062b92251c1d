package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"terraform-provider-ensure/internal/tools"
)

const program = "#!/bin/sh\necho Terraform v1.15.5\n"

var terraform = tools.Tool{Name: "terraform", Version: "1.15.5"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func archives(t *testing.T, member string) (zipped, tarred []byte) {
	t.Helper()
	files := fstest.MapFS{"LICENSE": {Data: []byte("text")}, member: {Data: []byte(program)}}
	var z, tgz bytes.Buffer
	zw := zip.NewWriter(&z)
	check(t, zw.AddFS(files))
	check(t, zw.Close())
	gw := gzip.NewWriter(&tgz)
	tw := tar.NewWriter(gw)
	check(t, tw.AddFS(files))
	check(t, tw.Close())
	check(t, gw.Close())
	return z.Bytes(), tgz.Bytes()
}

// expect installs terraform, and requires the program or an error that has problem.
func expect(t *testing.T, i installer, r recipe, problem string) {
	t.Helper()
	i.dir, i.platform = t.TempDir(), platform{"linux", "amd64"}
	err := i.ensure(t.Context(), terraform, r)
	got, _ := os.ReadFile(filepath.Join(i.dir, "bin", "terraform"))
	if problem == "" && (err != nil || string(got) != program) {
		t.Fatalf("installed %q: %v", got, err)
	}
	if problem == "" {
		return
	}
	if err == nil || !strings.Contains(err.Error(), problem) {
		t.Errorf("got %v, want an error with %q", err, problem)
	}
	if _, err := os.Lstat(terraform.In(i.dir)); err == nil {
		t.Error("it was installed all the same")
	}
}

func TestReleasesAreChecked(t *testing.T) {
	zipped, tarred := archives(t, "folder/terraform")
	otherZip, otherTar := archives(t, "other")
	listed := func(file string, content []byte) string {
		return fmt.Sprintf("%x  another.zip\n%x  %s\n", sha256.Sum256(nil), sha256.Sum256(content), file)
	}
	for name, test := range map[string]struct {
		file          string
		content       []byte
		sums, problem string
	}{
		"zip":          {"t.zip", zipped, listed("t.zip", zipped), ""},
		"tar":          {"t.tar.gz", tarred, listed("t.tar.gz", tarred), ""},
		"bare":         {"t", []byte(program), fmt.Sprintf("%x", sha256.Sum256([]byte(program))), ""},
		"altered":      {"t.zip", otherZip, listed("t.zip", zipped), "published checksum is"},
		"unlisted":     {"t.zip", zipped, listed("xt.zip", zipped), "no checksum is published"},
		"not in a zip": {"t.zip", otherZip, listed("t.zip", otherZip), "does not exist"},
		"not in a tar": {"t.tar.gz", otherTar, listed("t.tar.gz", otherTar), "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
				"1.15.5/linux/" + test.file: {Data: test.content}, "1.15.5/linux/SUMS": {Data: []byte(test.sums)},
			}))
			defer server.Close()
			i := installer{from: []string{"release"}, client: server.Client()}
			r := recipe{folder: server.URL + "/{version}/{os}", file: test.file, sums: "SUMS"}
			expect(t, i, r, test.problem)
			r.sums = "absent"
			expect(t, i, r, "404")
		})
	}
}

func TestPathIsUsedOnlyAtThePinnedVersion(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	i, r := installer{from: []string{"path", "conda"}}, recipe{versionArgs: "version", conda: "terraform"}
	expect(t, i, r, "none of micromamba, mamba and conda")
	check(t, writeProgram(filepath.Join(bin, "terraform"), []byte("#!/bin/sh\necho v1.15.50, update to 1.15.5\n")))
	expect(t, i, r, `is version "1.15.50"`)
	check(t, writeProgram(filepath.Join(bin, "terraform"), []byte(program)))
	expect(t, i, r, "")
}

func TestEveryToolHasARecipe(t *testing.T) {
	all, err := expand([]string{"all"})
	check(t, err)
	for _, tool := range all {
		r := recipes[tool.Name]
		url := platform{"linux", "arm64"}.fill(r.folder+"/"+r.file+" "+r.sums, tool)
		if r.goPackage == "" && (r.conda == "" || !strings.HasPrefix(url, "https://") || strings.Contains(url, "{")) {
			t.Errorf("%s: %+v gives %s", tool, r, url)
		}
	}
	if _, err := expand([]string{"terraform@../x"}); err == nil {
		t.Error("a path was taken for a version")
	}
}
