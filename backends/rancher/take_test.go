package rancher_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
)

func (r *rig) takeOneOff() (rancher.Backup, error) {
	return r.client.Take(r.ctx(), rancher.Ref{ClusterID: r.ID, Name: rancher.UniqueName("b")})
}

func TestEachTakeIsOneNewBackupThatAnyoneMayAdopt(t *testing.T) {
	each(t, []setting{rke1, save, provisioned}, plain, func(t *testing.T, r *rig) {
		r.FailNext(ranchertest.OperationAborted, "no space left")
		_, err := r.takeOneOff()
		expectFailed(t, err, "no space left")

		r.faults.Once(faults.Writes, faults.LoseReply())
		first, err := r.takeOneOff()
		must(t, err)
		second, err := r.takeOneOff()
		must(t, err)
		equal(t, "the same file", first.Files[0].Name == second.Files[0].Name, false)

		found, err := r.resource(first.Ref.Name, rancher.Spec{}).Backend.Find(r.ctx())
		must(t, err)
		equal(t, "marker", found.Marker, adopt.Marker{})
		equal(t, "adopted files", fmt.Sprint(r.ensure(first.Ref.Name).Object.Value.Files), fmt.Sprint(first.Files))
		r.expectTaken(3)
	})
}

func TestOnlyTheNewestOneOffRecordsAreKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, counter, plain)
	const oneOff = `"annotations":{"terraform-provider-ensure/one-off":"true"},`
	record := func(metadata string, day int) string {
		return fmt.Sprintf(`{%s"uid":"u","verdict":"finished","requestedAt":"2020-01-%02dT00:00:00Z"}`, metadata, day)
	}
	records := map[string]string{
		recordPrefix + "released": record("", 1),
		recordPrefix + "adopted":  record(oneOff+`"labels":{"`+adopt.ClaimLabel+`":"x"},`, 1),
	}
	for day := 2; day < 22; day++ {
		records[fmt.Sprint(recordPrefix, "day-", day)] = record(oneOff, day)
	}
	must(t, r.SetAnnotations(r.ctx(), records))
	_, err := r.takeOneOff()
	must(t, err)
	_, left, err := r.Counter(r.ctx())
	must(t, err)
	for key := range records {
		equal(t, key+" is dropped", left[key] == "", key == recordPrefix+"day-2")
	}
}

func TestLongestPrefixGivesAValidName(t *testing.T) {
	longest := strings.Repeat("a", 42)
	must(t, rancher.CheckNamePrefix(longest))
	must(t, rancher.CheckName(rancher.UniqueName(longest)))
	for _, prefix := range []string{longest + "a", "", "v1.33", "a-"} {
		expectError(t, rancher.CheckNamePrefix(prefix), "cannot start a backup's name")
	}
}
