// Package history_test runs random histories of edits, failures, kills, lost states
// and other writers through the provider, against a real control plane. To be quick,
// it calls the provider in process, in place of Terraform's core.
package history_test

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

var (
	histories = flag.Int("histories", 10, "how many histories to run")
	firstSeed = flag.Int("seed", 1, "the seed of the first history")
)

func TestMain(m *testing.M) {
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	// A bundle's plan writes into Terraform's data folder.
	if err := os.Setenv("TF_DATA_DIR", os.Getenv("HOME")); err != nil {
		panic(err)
	}
	log.SetOutput(io.Discard) // The SDK's debug lines.
	debug.SetGCPercent(800)   // The heap is small, and each provider process makes much garbage.
	kubetest.Main(m)
}

// tally counts what the histories reached. Without it, a provider that fails every
// plan would pass.
type tally struct{ applies, failures, kills, deletes, emptyPlans, destroys, links atomic.Int64 }

func (c *tally) String() string {
	return fmt.Sprintf("%d applies that succeeded, %d that failed, %d kills, %d deleted objects, %d empty plans, %d whole destroys and %d owner references",
		c.applies.Load(), c.failures.Load(), c.kills.Load(), c.deletes.Load(), c.emptyPlans.Load(), c.destroys.Load(), c.links.Load())
}

func TestHistories(t *testing.T) {
	cluster := kubetest.Shared(t)
	users, count := newUsers(t, cluster), &tally{}
	var running errgroup.Group
	running.SetLimit(8) // Most of a history's time is spent waiting.
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		running.Go(func() error {
			t.Run(strconv.Itoa(seed), func(t *testing.T) { newHistory(t, cluster, users, count, seed).run() })
			return nil
		})
	}
	_ = running.Wait()
	t.Logf("%d histories had %s", *histories, count)
	if n := int64(*histories); n >= 40 && (count.emptyPlans.Load() < n || count.destroys.Load() < n/2 || count.deletes.Load() < n/2 || count.kills.Load() == 0 || count.links.Load() == 0) {
		t.Error("the histories reached too little")
	}
}
