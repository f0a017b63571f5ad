package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is how much garbage may pile up between collections, unless the
// live heap is more. CUE and Helm make a lot of it and keep little, so Go's
// default would spend a third of a render on collecting.
const headroom = 192 << 20

// paceCollector sets the next collection's goal, now and after each collection.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	// The runtime scales a least heap of 4 MiB by the percentage too.
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(max(100*headroom/live, 100)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
