package conformance_test

import (
	"testing"
	"time"
)

// BenchmarkInterrupt times Ctrl-C, from the signal to Terraform's exit, while one
// resource of every subject is waiting.
func BenchmarkInterrupt(b *testing.B) {
	var total, worst time.Duration
	for b.Loop() {
		f := newFixture(b)
		web := block{name: "web"}
		f.hold(server.stall, web)
		f.write(web)
		job := f.startWaiting(web)
		start := time.Now()
		job.Interrupt()
		job.Wait().ExpectFailure()
		total, worst = total+time.Since(start), max(worst, time.Since(start))
	}
	b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(worst.Seconds(), "worst-s")
}
