package cross

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSlipsAreToldFromSiblings(t *testing.T) {
	for _, c := range []struct {
		a, b                string
		alone, withEvidence bool
	}{
		{"uploader", "uplaoder", true, true},
		{"uploader", "uploder", true, true},
		{"uploader", "uploadar", true, true},
		{"web-settings", "websettings", true, true},
		{"web-settings", "Web_Settings", true, true},
		{"web-tls", "web-tsl", true, true},
		{"web-tls", "web-mtls", false, true},
		{"api", "app", false, true},
		{"app-ro", "app-rw", false, false},
		{"db-a", "db-b", false, false},
		{"worker-1", "worker-2", false, false},
		{"worker-12", "worker-21", false, false},
		{"worker", "worker2", false, false},
		{"shard-1-12", "shard-11-2", false, false},
		{"uploader", "downloader", false, false},
		{"uploader", "uploader", false, false},
		{"", "a", false, false},
	} {
		for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			alone, withEvidence := isSlip(pair[0], pair[1], false), isSlip(pair[0], pair[1], true)
			if alone != c.alone || withEvidence != c.withEvidence {
				t.Errorf("%q: got %v alone and %v with evidence", pair, alone, withEvidence)
			}
		}
	}
}

func TestSpellingsFindEverySlipThatASearchOfAllNamesFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var names []string
	index := spellings{}
	for range 600 {
		name := make([]byte, 3+random.IntN(4))
		for i := range name {
			name[i] = "aabbc-1"[random.IntN(7)]
		}
		names = append(names, string(name))
		index.add(string(name))
	}
	slips := 0
	for _, name := range names {
		near := index.near(name)
		for _, other := range names {
			if !isSlip(name, other, true) {
				continue
			}
			slips++
			if !slices.Contains(near, other) {
				t.Fatalf("%q is a slip for %q, but is not near it", name, other)
			}
		}
	}
	if slips < 100 {
		t.Errorf("only %d slips were tried", slips)
	}
}
