package spec

import (
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// Acceptance is one entry under accept. It silences the warnings with its code
// that are about an object which its target matches.
type Acceptance struct {
	Code   code.Code
	Target manifest.Target
}
