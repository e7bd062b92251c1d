package record_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
)

// These need no cluster. Package chart has the test with Helm itself.

func secretOf(text string) map[string]any {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(text))
	_ = zipper.Close()
	data := base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, packed.Bytes()))
	return map[string]any{"kind": "Secret", "metadata": map[string]any{"name": "r"}, "data": map[string]any{"release": data}}
}

func TestDecodeReadsEmptyTimes(t *testing.T) {
	r, err := record.Decode(secretOf(`{"name": "a", "version": 1, "chart": {"metadata": {"name": "c"}}, "info": {"status": "pending-install",
		"first_deployed": "", "deleted": "", "last_deployed": "2024-05-06T07:08:09.5+02:00"}, "hooks": [{"last_run": {"started_at": ""}}]}`))
	if err != nil || !r.Status.IsBusy() || r.Release.IsUpgrade || r.Time.UTC().Hour() != 5 || r.ChartName != "c" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestDecodeQuotesNothing(t *testing.T) {
	for _, text := range []string{"hunter2", `{"version": "hunter2"}`, `{"chart": {}, "manifest": "a: *hunter2"}`} {
		if _, err := record.Decode(secretOf(text)); err == nil || err.Error() != "Secret r does not hold a Helm release that can be read" {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestALargeChartIsRecordedWithoutItsFiles(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	current := record.Current{
		Release: chart.Release{Name: "a", Namespace: "b"}, Output: &chart.Output{},
		Chart: charttest.New("big", "1.0.0", charttest.Files{"noise": string(noise)}).Load(t),
	}
	secret, err := record.Encode(current)
	if err != nil {
		t.Fatal(err)
	}
	if r, err := record.Decode(secret); err != nil || r.ChartName != "big" || r.Status != record.Deployed {
		t.Errorf("%+v, %v", r, err)
	}
	current.Values = map[string]any{"noise": base64.StdEncoding.EncodeToString(noise)}
	if _, err := record.Encode(current); !errors.Is(err, record.ErrTooLarge) {
		t.Error(err)
	}
}

func TestANameStaysOutOfTheSelector(t *testing.T) {
	if _, err := (record.History{Name: "a,owner"}).Read(t.Context()); err == nil || !strings.Contains(err.Error(), "not a valid release name") {
		t.Error(err)
	}
}
