package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may pile up before the next collection. CUE and
// Helm make a lot of it and keep little, so Go's default would spend a third of
// a render on collecting. A collection costs as much as there is live heap, so
// the headroom grows with that, more slowly once memory starts to matter.
func headroom(live uint64) uint64 {
	return max(192<<20, min(4*live, 512<<20), live/2)
}

// paceCollector sets the next collection's goal, now and after each collection.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	// The runtime scales a least heap of 4 MiB by the percentage too.
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(100 * headroom(live) / live))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
