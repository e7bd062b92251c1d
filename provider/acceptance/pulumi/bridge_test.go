//go:build pulumi

package pulumi_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// The ways in which Pulumi and its bridge differ from Terraform.

func TestFailedCreateIsForgottenThenContinued(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.configure(map[string]string{"image": "invalid"})
	w.upFails("InvalidImageName")
	failed := w.observe().DeploymentUID

	w.configure(map[string]string{"image": "nginx:1.27"})
	w.up()
	if now := w.claimed().DeploymentUID; now != failed {
		t.Errorf("the Deployment is %q, want the one of the failed run, %q", now, failed)
	}
	w.wantOrigins("created")
	w.destroy()
	if left := w.observe(); left.DeploymentUID != "" {
		t.Errorf("the backends still hold %+v", left)
	}
}

func TestFailedUpdateIsTriedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	want := w.claimed()
	w.configure(map[string]string{"image": "invalid"})
	w.upFails("InvalidImageName")
	w.upFails("InvalidImageName")

	// State still has the first image, so going back to it takes a refresh.
	w.configure(map[string]string{"image": "nginx:1.27"})
	w.run("preview", "--expect-no-changes")
	w.run("up", "--skip-preview", "--refresh")
	w.want(want)
}

func TestNewSelectorNeedsDeleteBeforeReplace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	before := w.claimed()

	w.edit("{app: web}", "{app: shop}")
	w.upFails("spec.selector is immutable")
	w.want(before)

	w.prepend("web", "options: {deleteBeforeReplace: true}")
	w.run("preview")
	w.up()
	if after := w.claimed(); after.DeploymentUID == before.DeploymentUID || !strings.Contains(after.Template, "shop") {
		t.Errorf("the Deployment was not replaced: %+v", after)
	}
	w.wantOrigins("created")
}

func TestANewBackupNameKeepsTheOldBackup(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	old := w.claimed().BackupUID

	w.edit("name: "+backupName, "name: later")
	w.up()
	w.destroy()
	backups, err := w.cluster.Backups(t.Context())
	check(t, err)
	if len(backups) != 1 || backups[backupName].UID != old {
		t.Errorf("the backups are %+v, want only the first, %s", backups, old)
	}
}

func TestSpecKeepsUnknownsAndZeros(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.edit("            containers:\n", "            automountServiceAccountToken: false\n            containers:\n")
	w.edit("image: ${image}\n", `image: ${image}
                ports: [{containerPort: 80}]
                resources: {limits: {cpu: "0.5"}}
                securityContext: {runAsUser: "0"}
                envs: [{name: SETTINGS, value: "${settings.uid}"}]
`)
	w.run("preview")
	w.up()
	o := w.claimed()
	for _, want := range []string{`"automountServiceAccountToken":false`, `"securityContext":{"runAsUser":0}`, `"cpu":"500m"`, o.ConfigMapUID} {
		if !strings.Contains(o.Template, want) {
			t.Errorf("the pod template lacks %s: %s", want, o.Template)
		}
	}
	w.wantSettled()
}
