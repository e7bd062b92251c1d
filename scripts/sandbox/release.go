package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"terraform-provider-ensure/internal/tfcli"
)

// releaseView is what the demo checks of its Helm release at one moment.
type releaseView struct{ pods, password, image, helmsList string }

func (b *backends) viewRelease(ctx context.Context) (releaseView, error) {
	var errs []error
	read := func(text string, err error) string {
		errs = append(errs, err)
		return strings.TrimSpace(text)
	}
	get := func(what, path string) string {
		return read(b.kube.RunKubectl(ctx, "", "get", what, "--namespace=shop", "--output=jsonpath={"+path+"}"))
	}
	view := releaseView{
		pods: get("pods", ".items[*].metadata.uid"), password: get("secret/web", ".data.PASSWORD"),
		image:     get("deployment/web", ".spec.template.spec.containers[0].image"),
		helmsList: read(b.kube.RunHelm(ctx, "list", "--short", "--namespace=shop")),
	}
	return view, errors.Join(errs...)
}

// demoRelease runs examples/helm/adopt on a release that Helm installs: it adopts it,
// upgrades it and gives it back.
func demoRelease(ctx context.Context, b *backends, cli *tfcli.Runner, example string) error {
	chart := filepath.Join(example, "chart")
	if err := tfcli.CopyModule(cli.Dir, example); err != nil {
		return err
	}
	fmt.Print("\n==> helm install web ./chart --namespace shop\n")
	if _, err := b.kube.RunHelm(ctx, "install", "web", chart, "--namespace=shop", "--create-namespace", "--set=image=nginx:1.27", "--wait"); err != nil {
		return err
	}
	const upgrade = " -auto-approve -compact-warnings -var=image=nginx:1.28"
	var views []releaseView
	for _, commands := range [][]string{nil, {"apply -auto-approve", "plan -detailed-exitcode"}, {"apply" + upgrade}, {"destroy" + upgrade}} {
		if err := show(ctx, cli, commands...); err != nil {
			return err
		}
		view, err := b.viewRelease(ctx)
		if err != nil {
			return err
		}
		views = append(views, view)
	}
	return checkRelease(views[0], views[1], views[2], views[3])
}

const releaseSummary = `The Helm release web was adopted with no restart, upgraded, and given back to Helm. Its password never changed.`

func checkRelease(installed, adopted, upgraded, returned releaseView) error {
	switch {
	case installed.pods == "" || adopted.pods != installed.pods:
		return errors.New("adopting the release replaced its pods")
	case installed.password == "" || returned.password != installed.password:
		return errors.New("the release's password changed")
	case upgraded.image == installed.image || returned.image != upgraded.image:
		return errors.New("the release was not upgraded")
	case adopted.helmsList != "" || returned.helmsList != "web":
		return errors.New("the release was not taken from Helm and given back")
	}
	return nil
}
