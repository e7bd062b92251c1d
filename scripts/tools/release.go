package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"terraform-provider-ensure/internal/tools"
)

const maxSize = 512 << 20

func (i installer) fromRelease(ctx context.Context, tool tools.Tool, r recipe) error {
	if r.folder == "" {
		return errNotOffered
	}
	folder, file := i.platform.fill(r.folder, tool)+"/", i.platform.fill(r.file, tool)
	sums, err := i.download(ctx, folder+i.platform.fill(r.sums, tool))
	if err != nil {
		return err
	}
	want := publishedSum(string(sums), file)
	if want == "" {
		return fmt.Errorf("no checksum is published for %s", folder+file)
	}
	content, err := i.download(ctx, folder+file)
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(content); !strings.EqualFold(hex.EncodeToString(sum[:]), want) {
		return fmt.Errorf("%s has SHA-256 %x, but the published checksum is %s", folder+file, sum, want)
	}
	switch {
	case strings.HasSuffix(file, ".zip"):
		content, err = unzip(content, tool)
	case strings.HasSuffix(file, ".tar.gz"):
		content, err = untar(content, tool)
	}
	if err != nil {
		return fmt.Errorf("taking %s out of %s: %w", tool.Name, file, err)
	}
	return writeProgram(tool.In(i.dir), content)
}

func (i installer) download(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return readAll(response.Body)
}

// publishedSum reads sha256sum's format, or a file that is one bare checksum.
func publishedSum(sums, file string) string {
	if fields := strings.Fields(sums); len(fields) == 1 {
		return fields[0]
	}
	for line := range strings.Lines(sums) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimLeft(fields[1], "*./") == file {
			return fields[0]
		}
	}
	return ""
}

func unzip(archive []byte, tool tools.Tool) ([]byte, error) {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	for _, file := range reader.File {
		if file.Mode().IsRegular() && isProgram(file.Name, tool) {
			content, err := file.Open()
			if err != nil {
				return nil, err
			}
			return readAll(content)
		}
	}
	return nil, os.ErrNotExist
}

func untar(archive []byte, tool tools.Tool) ([]byte, error) {
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for reader := tar.NewReader(plain); ; {
		header, err := reader.Next()
		switch {
		case err == io.EOF:
			return nil, os.ErrNotExist
		case err != nil:
			return nil, err
		case header.Typeflag == tar.TypeReg && isProgram(header.Name, tool):
			return readAll(reader)
		}
	}
}

func readAll(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	if len(content) > maxSize {
		return nil, fmt.Errorf("larger than %d MiB", maxSize>>20)
	}
	return content, err
}

// writeProgram never leaves half a program under the final name.
func writeProgram(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(path+".partial", content, 0o700); err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}
