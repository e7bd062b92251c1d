package kubernetes

import (
	"sync"
	"time"
)

// shelfLife covers the moment between Terraform's refresh and plan of a
// resource, or between its last plan and its apply.
const shelfLife = 5 * time.Second

// recentLooks passes what one step saw of an object on to the next, which saves a
// request. It is only for steps that write under a precondition or that write
// nothing: if the look is stale, the write is refused and followed by a real one.
type recentLooks struct{ looks sync.Map }

type look struct {
	at   time.Time
	body []byte // Nil if the object was absent.
}

func (r *recentLooks) put(ref Ref, body []byte) { r.looks.Store(ref, look{time.Now(), body}) }

// take gives each look out once.
func (r *recentLooks) take(ref Ref) (body []byte, ok bool) {
	stored, _ := r.looks.LoadAndDelete(ref)
	l, ok := stored.(look)
	return l.body, ok && time.Since(l.at) < shelfLife
}
