package ovh_test

import (
	"fmt"
	"testing"
	"time"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
)

// BenchmarkApplyOneSecondTask times a whole terraform apply, plan included.
func BenchmarkApplyOneSecondTask(b *testing.B) {
	const limit = 2500 * time.Millisecond
	r := newRig(b, ovhtest.Options{TaskDuration: time.Second})
	r.Config(attachment("x", inVRack(vrack), project.argument()))
	for b.Loop() {
		r.Apply().Expect("1 added")
		r.api.Detach(project.Member)
		r.Remove("terraform.tfstate")
	}
	if mean := b.Elapsed() / time.Duration(b.N); mean > limit {
		b.Errorf("an apply took %s, over the limit of %s", mean, limit)
	}
}

// BenchmarkWaiter reports how long after the end of a task its attachment is
// confirmed, and the requests that this takes from the submission on.
func BenchmarkWaiter(b *testing.B) {
	for _, duration := range []time.Duration{time.Second, time.Minute} {
		b.Run(fmt.Sprintf("task=%.0fs", duration.Seconds()), func(b *testing.B) {
			r := newRig(b, ovhtest.Options{TaskDuration: duration})
			r.Config(attachment("x", inVRack(vrack), project.argument()))
			var lag time.Duration
			var requests int
			for b.Loop() {
				r.Apply().Expect("1 added")
				submitted := r.faults.Requests(faults.Writes)[0].Time
				waiting := r.faults.Requests(func(req faults.Request) bool { return req.Time.After(submitted) })
				lag += waiting[len(waiting)-1].Time.Sub(submitted.Add(duration))
				requests += len(waiting)
				r.faults.ClearLog()
				r.api.Detach(project.Member)
				r.Remove("terraform.tfstate")
			}
			b.ReportMetric(lag.Seconds()/float64(b.N), "lag-s/op")
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
		})
	}
}
