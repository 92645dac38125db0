// Command bundle packs a built handoffd as a Claude Desktop bundle, which is a zip
// file with a manifest. The release runs it for each target.
package main

import (
	"archive/zip"
	"bytes"
	_ "embed" // for the manifest
	"fmt"
	"os"
	"text/template"
	"time"
)

//go:embed manifest.json.tmpl
var manifestTemplate string

// A target is what differs between manifests.
type target struct {
	Version  string
	Platform string // as Node names it
	Program  string // inside the bundle
}

func main() {
	if len(os.Args) != 5 {
		fmt.Fprintln(os.Stderr, "usage: bundle BINARY GOOS VERSION OUTPUT")
		os.Exit(2)
	}
	if err := pack(os.Args[1], targetOf(os.Args[2], os.Args[3]), os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, "bundle:", err)
		os.Exit(1)
	}
}

func targetOf(goos, version string) target {
	if goos == "windows" {
		return target{Version: version, Platform: "win32", Program: "handoffd.exe"}
	}
	return target{Version: version, Platform: goos, Program: "handoffd"}
}

func pack(binary string, t target, output string) error {
	program, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	var manifest bytes.Buffer
	if err := template.Must(template.New("manifest").Parse(manifestTemplate)).Execute(&manifest, t); err != nil {
		return err
	}
	var bundle bytes.Buffer
	archive := zip.NewWriter(&bundle)
	if err := add(archive, "manifest.json", 0o644, manifest.Bytes()); err != nil {
		return err
	}
	if err := add(archive, t.Program, 0o755, program); err != nil {
		return err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(output, bundle.Bytes(), 0o644)
}

func add(archive *zip.Writer, name string, mode os.FileMode, content []byte) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
	header.SetMode(mode)
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}
