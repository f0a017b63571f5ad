package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may pile up before the next collection. CUE and
// Helm make much garbage and keep little, so Go's default would spend a third of
// a render on collecting. The cost of a collection grows with the live heap, so
// the headroom grows too. A large heap gets a smaller share, to bound memory.
func headroom(live uint64) uint64 {
	const least = 192 << 20
	forSmallHeap := min(4*live, 512<<20)
	forLargeHeap := live / 2
	return max(least, forSmallHeap, forLargeHeap)
}

// paceCollector sets the next collection's goal, now and after each collection.
// It does nothing if the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	// The runtime also applies the percentage to its minimum heap of 4 MiB, so a
	// smaller live heap would give too high a goal.
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(100 * headroom(live) / live))
	// The new array is garbage at once, so its cleanup runs after the next
	// collection. Go may batch a smaller allocation with one that stays alive.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
