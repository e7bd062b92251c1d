package main

import (
	"strings"

	"terraform-provider-ensure/internal/tools"
)

// groups names what each make target needs. Bare names have their versions in
// internal/tools.
var groups = map[string][]string{
	"sandbox": {"terraform", "etcd", "kube-apiserver", "kube-controller-manager", "kubectl"},
	"test": {
		"sandbox", "tofu", "helm", "helm@3.19.0", "jq", "kustomize", "terraform-provider-helm", "terraform-provider-kubernetes",
		"terraform-provider-kubernetes@1.13.3", "terraform-provider-kubernetes@2.38.0",
	},
	"matrix": {
		"test", "terraform@0.13.7", "terraform@1.5.7", "terraform@1.9.8", "terraform@1.10.3", "terraform@1.11.2",
		"kube-apiserver@1.30.3", "kube-controller-manager@1.30.3", "kube-apiserver@1.33.4", "kube-controller-manager@1.33.4",
	},
	"bridge":  {"sandbox", "pulumi", "pulumi-language-yaml", "pulumi-resource-terraform-provider"},
	"lint":    {"golangci-lint"},
	"docs":    {"terraform", "tfplugindocs"},
	"release": {"goreleaser", "actionlint"},
	"all":     {"matrix", "bridge", "lint", "docs", "release"},
}

func expand(specs []string) ([]tools.Tool, error) {
	var all []tools.Tool
	for _, spec := range specs {
		if members, ok := groups[spec]; ok {
			more, err := expand(members)
			if err != nil {
				return nil, err
			}
			all = append(all, more...)
			continue
		}
		tool, err := tools.Parse(spec)
		if err != nil {
			return nil, err
		}
		all = append(all, tool)
	}
	return all, nil
}

// recipe says where a tool is to be had. An empty field rules its source out.
type recipe struct {
	// versionArgs make the program print its version.
	versionArgs string
	conda       string
	// linked says that the conda package needs the libraries that it depends on. A Go program does not.
	linked bool
	// The release's file and checksum list lie in folder. All three may use
	// the placeholders of platform.fill.
	folder, file, sums string
	goPackage          string
	// goModule is the folder of scripts/tools/modules that pins a goPackage which
	// "go install" cannot build. goVersion is the variable that takes its version.
	goModule, goVersion string
}

var recipes = map[string]recipe{
	"terraform":                     hashicorp("version", "terraform"),
	"terraform-provider-helm":       hashicorp("", "terraform-provider-helm"),
	"terraform-provider-kubernetes": hashicorp("", "terraform-provider-kubernetes"),
	"kube-apiserver":                kubernetes("--version", "kubernetes-server"),
	"kube-controller-manager":       kubernetes("--version", "kubernetes-server"),
	"kubectl":                       kubernetes("version --client", "kubernetes-client"),
	"tofu": {
		versionArgs: "version", conda: "opentofu", folder: github("opentofu/opentofu"),
		file: "tofu_{version}_{os}_{arch}.zip", sums: "tofu_{version}_SHA256SUMS",
	},
	"etcd": {
		versionArgs: "--version", conda: "etcd", folder: github("etcd-io/etcd"),
		file: "etcd-v{version}-{os}-{arch}.{archive}", sums: "SHA256SUMS",
	},
	"helm": {
		versionArgs: "version --short", conda: "kubernetes-helm", folder: "https://get.helm.sh",
		file: "helm-v{version}-{os}-{arch}.tar.gz", sums: "helm-v{version}-{os}-{arch}.tar.gz.sha256sum",
	},
	"jq": {
		versionArgs: "--version", conda: "jq", linked: true, folder: "https://github.com/jqlang/jq/releases/download/jq-{version}",
		file: "jq-{os}-{arch}", sums: "sha256sum.txt",
	},
	"kustomize": {
		versionArgs: "version", conda: "kustomize", folder: "https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize/v{version}",
		file: "kustomize_v{version}_{os}_{arch}.tar.gz", sums: "checksums.txt",
	},
	"golangci-lint": {
		versionArgs: "version", conda: "golangci-lint", folder: github("golangci/golangci-lint"),
		file: "golangci-lint-{version}-{os}-{arch}.tar.gz", sums: "golangci-lint-{version}-checksums.txt",
	},
	"goreleaser": {
		versionArgs: "--version", conda: "goreleaser", folder: github("goreleaser/goreleaser"),
		file: "goreleaser_{uname}.tar.gz", sums: "checksums.txt",
	},
	"actionlint": {
		versionArgs: "-version", conda: "actionlint", folder: github("rhysd/actionlint"),
		file: "actionlint_{version}_{os}_{arch}.tar.gz", sums: "actionlint_{version}_checksums.txt",
	},
	"tfplugindocs": {versionArgs: "--version", goPackage: "github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs"},
	"pulumi": {
		goModule: "pulumi", goPackage: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
		goVersion: "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
	},
	"pulumi-language-yaml": {
		goModule: "pulumi-yaml", goPackage: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
		goVersion: "github.com/pulumi/pulumi-yaml/pkg/version.Version",
	},
	"pulumi-resource-terraform-provider": {
		goModule: "pulumi", goPackage: "github.com/pulumi/pulumi-terraform-bridge/v3/dynamic",
		goVersion: "github.com/pulumi/pulumi-terraform-bridge/v3/dynamic/version.version",
	},
}

func hashicorp(versionArgs, conda string) recipe {
	return recipe{
		versionArgs: versionArgs, conda: conda, folder: "https://releases.hashicorp.com/{name}/{version}",
		file: "{name}_{version}_{os}_{arch}.zip", sums: "{name}_{version}_SHA256SUMS",
	}
}

func kubernetes(versionArgs, conda string) recipe {
	return recipe{
		versionArgs: versionArgs, conda: conda, folder: "https://dl.k8s.io/release/v{version}/bin/{os}/{arch}",
		file: "{name}", sums: "{name}.sha256",
	}
}

func github(repository string) string {
	return "https://github.com/" + repository + "/releases/download/v{version}"
}

type platform struct{ os, arch string }

func (p platform) fill(pattern string, tool tools.Tool) string {
	archive := "zip"
	if p.os == "linux" {
		archive = "tar.gz"
	}
	uname := strings.ToUpper(p.os[:1]) + p.os[1:] + "_" + strings.Replace(p.arch, "amd64", "x86_64", 1)
	return strings.NewReplacer(
		"{name}", tool.Name, "{version}", tool.Version, "{os}", p.os, "{arch}", p.arch, "{archive}", archive, "{uname}", uname,
	).Replace(pattern)
}
