// Package collector paces Go's garbage collector for a render, from the moment that
// it is imported.
//
// The libraries allocate several megabytes before main starts. With Go's own pace they
// would cause three collections, a third of the start-up. Go initializes a package as
// soon as it can, so this one must import nothing but these few standard packages.
package collector

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// headroom is how much garbage may pile up before the next collection. CUE and
// Helm make much garbage and keep little, so Go's default would spend a third of
// a render on collecting. The cost of a collection grows with the live heap, so
// the headroom grows too. A large heap gets a smaller share, to bound memory.
func headroom(live uint64) uint64 {
	const least = 192 << 20
	// A small heap may grow to this size, garbage included.
	const smallHeapGoal = 480 << 20
	forSmallHeap := min(max(least, 4*live), smallHeapGoal-min(live, smallHeapGoal))
	forLargeHeap := live / 3
	return max(forSmallHeap, forLargeHeap)
}

// init keeps the next collection's goal in step with the live heap, until the
// process ends. It does nothing if the user has set GOGC.
func init() {
	if os.Getenv("GOGC") != "" {
		return
	}
	paced := liveHeap()
	setGoal(paced)
	// The runtime has no prompt signal of a finished collection. A cleanup can come a
	// whole collection late, and the old percentage would let a grown heap double.
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			live := liveHeap()
			if live != paced {
				setGoal(live)
				paced = live
			}
		}
	}()
}

// liveHeap returns the bytes that the last collection kept.
func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func setGoal(live uint64) {
	// The runtime also applies the percentage to its minimum heap of 4 MiB, so a
	// smaller live heap would give too high a goal.
	live = max(live, 4<<20)
	debug.SetGCPercent(int(100 * headroom(live) / live))
}
