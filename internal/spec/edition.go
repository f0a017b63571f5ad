package spec

import "platen.dev/platen/internal/diag/code"

// Edition says which corrections and checks apply to an instance. An upgrade of
// platen must not disturb what runs, so users take each step themselves.
type Edition int

const (
	// FirstEdition is the edition of a platform that names none.
	FirstEdition Edition = 1
	// LatestEdition is what new repositories get.
	LatestEdition Edition = 2
)

// Has reports whether the edition has the check or the correction that goes by
// the code. Package code lists what each edition brings.
//
// Code that corrects output asks this first. If the answer is no, it keeps the
// old output and reports a warning with the code, which the render turns into a note.
func (e Edition) Has(c code.Code) bool {
	return e >= 2 || !c.IsNewInEdition2()
}
