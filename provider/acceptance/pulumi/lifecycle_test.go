//go:build pulumi

package pulumi_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// update changes every resource in place, and returns the objects afterwards.
func (w *world) update() objects {
	w.t.Helper()
	want := w.claimed()
	want.Template = strings.Replace(want.Template, "nginx:1.27", "nginx:1.28", 1)
	want.Release, want.BackupRelease = "v2", "v2"
	w.configure(map[string]string{"image": "nginx:1.28", "release": "v2"})
	w.edit("      vrackId:", "      ifExists: adopt\n      vrackId:")
	if out := w.up(); !strings.Contains(out, "4 updated") {
		w.t.Error("up did not update the four resources")
	}
	w.want(want)
	w.wantSettled()
	return want
}

func TestCreate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.Imported)
	w.run("preview")
	w.want(objects{})

	w.up()
	w.wantOrigins("created")
	w.wantSettled()
	w.update()

	w.destroy()
	w.wantNothing()
}

func TestAdopt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.populate()
	want := w.observe()
	if out := w.run("preview", "--diff"); strings.Contains(out, "will adopt") {
		t.Error("the preview shows warnings, and the guide says that it does not")
	}
	w.want(want)

	w.up()
	w.wantOrigins("adopted")
	want.Claimed, want.BackupRelease = 3, "v1"
	w.want(want)
	w.wantSettled()
	want = w.update()

	w.destroy()
	want.Claimed = 0
	w.want(want)
}

func TestImport(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.populate()
	want := w.observe()
	for name, id := range map[string]string{
		"web":      w.namespace + "/web",
		"settings": "v1/ConfigMap/" + w.namespace + "/settings",
		"network":  ovhtest.VRack + "/cloudProject/" + project.ID,
		"backup":   w.cluster.ID + ":" + backupName,
	} {
		if out := w.run("import", "--skip-preview", "--protect=false", types[name], name, id); strings.Contains(out, "failed to validate") {
			t.Errorf("the code that import wrote for %s is not valid", name)
		}
	}
	w.want(want)

	w.up()
	w.wantOrigins("imported")
	want.Claimed, want.BackupRelease = 3, "v1"
	w.want(want)
	w.wantSettled()

	w.destroy()
	w.wantNothing()
}

func TestRename(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	want := w.claimed()

	for name := range types {
		w.prepend(name, "name: renamed-"+name)
	}
	if out := w.up(); !strings.Contains(out, "4 created") || !strings.Contains(out, "4 deleted") {
		t.Error("up did not create the new resources and delete the old")
	}
	w.want(want)
	w.wantOrigins("adopted")
	w.wantSettled()

	w.destroy()
	want.Claimed = 0
	w.want(want)
}

func TestRenameWithAliases(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	want := w.claimed()

	for name := range types {
		w.prepend(name, "name: renamed-"+name)
		w.prepend(name, `options: {aliases: ["urn:pulumi:dev::shop::`+types[name]+"::"+name+`"]}`)
	}
	w.up()
	w.want(want)
	w.wantOrigins("created")

	w.destroy()
	w.wantNothing()
}

// Pulumi deletes last, so a failure leaves the old resources for a later run.
func TestRenameAcrossAFailedRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, ranchertest.RKE1)
	w.up()
	want := w.claimed()

	for name := range types {
		w.prepend(name, "name: renamed-"+name)
	}
	const failing = `
  failing:
    type: ensure:RancherEtcdBackup
    properties: {clusterId: c-nosuch, name: failing, timeouts: {create: 1s}}
    options:
      dependsOn: ["${web}", "${settings}", "${network}", "${backup}"]
`
	w.edit("\noutputs:", failing+"\noutputs:")
	w.upFails("no cluster c-nosuch")
	w.edit(failing, "")
	if out := w.up(); !strings.Contains(out, "4 deleted") {
		t.Error("up did not delete the old resources")
	}
	w.want(want)
}
