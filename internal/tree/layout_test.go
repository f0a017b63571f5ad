package tree

import (
	"strings"
	"testing"
)

func TestHeaderSurvivesAWindowsEditor(t *testing.T) {
	index := string(Index("components/web", []string{"configmap_a.yaml"}))
	saved := []byte("\ufeff" + strings.ReplaceAll(index, "\n", "\r\n"))
	if !IsGenerated(saved) || !IsIndexIntact(saved) || SourceOf(saved) != "components/web" {
		t.Errorf("generated %v, intact %v, source %q", IsGenerated(saved), IsIndexIntact(saved), SourceOf(saved))
	}
}
