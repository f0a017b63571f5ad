package cross

import (
	"math/rand/v2"
	"testing"

	"platen.dev/platen/internal/flux"
)

func TestEventsShareACycleOnlyIfEachReachesTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		events := make([]event, 8)
		for i := range events {
			events[i].node = &flux.Node{}
		}
		edges := map[event][]event{}
		for range 11 {
			from := events[random.IntN(len(events))]
			edges[from] = append(edges[from], events[random.IntN(len(events))])
		}
		found := newCycles(func(e event) []event { return edges[e] })
		for _, a := range events {
			for _, b := range events {
				want := reaches(edges, a, b, map[event]bool{}) && reaches(edges, b, a, map[event]bool{})
				if got := found.of(a) == found.of(b); got != want {
					t.Fatalf("got %v, want %v", got, want)
				}
			}
		}
	}
}

func reaches(edges map[event][]event, from, to event, seen map[event]bool) bool {
	seen[from] = true
	for _, next := range edges[from] {
		if !seen[next] {
			reaches(edges, next, to, seen)
		}
	}
	return seen[to]
}
