package rancher_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// BenchmarkMinuteLongBackup reports how late the end of a three-node backup is
// noticed, and how many requests the whole Create makes. Each run lasts a minute.
func BenchmarkMinuteLongBackup(b *testing.B) {
	for _, s := range everyMechanism {
		b.Run(s.name, func(b *testing.B) {
			var lag, worst time.Duration
			var requests int
			for b.Loop() {
				r := newRig(b, s, ranchertest.ClusterSpec{Nodes: 3})
				r.HoldAt(ranchertest.Restarting) // The stage whose polls cost most.
				if s == rke1 {
					r.HoldAt(ranchertest.Saving)
				}
				ended := make(chan time.Time, 1)
				// Give or take a second, so as to end anywhere between two polls.
				time.AfterFunc(59*time.Second+rand.N(2*time.Second), func() {
					ended <- time.Now()
					r.Resume()
				})
				r.ensure("b")
				late := time.Since(<-ended)
				lag, worst, requests = lag+late, max(worst, late), requests+r.faults.Count()
			}
			b.ReportMetric(float64(lag.Milliseconds())/float64(b.N), "lag-ms/op")
			b.ReportMetric(float64(worst.Milliseconds()), "worst-lag-ms")
			b.ReportMetric(float64(requests)/float64(b.N), "requests/op")
		})
	}
}
