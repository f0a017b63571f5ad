package cli

import (
	"runtime/debug"
	"testing"
)

func TestTheCommitOfABuild(t *testing.T) {
	recorded := func(modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0a1b"},
			{Key: "vcs.modified", Value: modified},
		}}
	}
	for want, got := range map[string]string{
		"2c3d":       describeCommit(Stamp{Commit: "2c3d"}, recorded("true")),
		"0a1b":       describeCommit(Stamp{}, recorded("false")),
		"0a1b-dirty": describeCommit(Stamp{}, recorded("true")),
		"unknown":    describeCommit(Stamp{}, &debug.BuildInfo{}),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
