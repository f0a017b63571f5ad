package source

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// Gap is the error for a file or folder that belongs to the repository, but whose
// contents are not at hand. A Gap is never fs.ErrNotExist: a reader that took it
// for "nothing here" would leave objects out, and Flux would delete them.
type Gap struct {
	// Path is filled in by this package, so the file system below may leave it empty.
	Path string
	// Reason says what is at Path, as in "a git submodule that is not checked out".
	Reason string
	Hint   string
}

func (g *Gap) Error() string { return strings.TrimPrefix(g.Path+": "+g.Reason, ": ") }

// Unwrap gives diag.From the code and the hint.
func (g *Gap) Unwrap() error { return g.problem(diag.Position{}) }

func (g *Gap) problem(at diag.Position) diag.Problem {
	return diag.Errorf(code.IncompleteInput, at, "%s", g.Error()).WithHint("%s", g.Hint)
}

// IsGap reports whether err is, or wraps, a Gap.
func IsGap(err error) bool {
	_, ok := errors.AsType[*Gap](err)
	return ok
}

// WithGaps returns problems, with an error for each gap that this tracked view ran
// into. Libraries pass over a folder that they cannot list, or call it missing, so
// the readers' own problems are not enough.
//
// If there are gaps, the other errors are dropped, because they may be mere effects.
// A gap is reported at the position of an error that quotes it, or else at fallback.
func (f *FS) WithGaps(problems diag.List, fallback diag.Position) diag.List {
	gaps := f.log.allGaps()
	if len(gaps) == 0 {
		return problems
	}
	isError := func(p diag.Problem) bool { return p.Severity == diag.Error }
	reported := slices.DeleteFunc(slices.Clone(problems), isError)
	for _, gap := range gaps {
		at := fallback
		quotesGap := func(p diag.Problem) bool { return strings.Contains(p.Message, gap.Error()) }
		if i := slices.IndexFunc(problems, quotesGap); i >= 0 {
			at = problems[i].Position.Or(fallback)
		}
		reported.Add(gap.problem(at))
	}
	return reported
}

// HasGaps reports whether this tracked view ran into a gap.
func (f *FS) HasGaps() bool { return len(f.log.allGaps()) > 0 }

// Lacks reports whether the contents of a file are not at hand. Unlike a read, the
// question alone makes no error in WithGaps. It is for a reader that can tell later
// whether it needed the file, and then reads it.
func (f *FS) Lacks(name string) bool {
	f.log.add(opPeek, name, nil)
	_, mode, err := f.store.resolve(name)
	// A link that cannot be followed may stand for a whole folder.
	return err == nil && mode.IsRegular() && IsGap(f.store.file(name).err)
}

// ReadText is ReadFile for a reader that would silently replace each byte that it
// cannot decode. The text must be UTF-8, or UTF-16 with a byte-order mark.
func (f *FS) ReadText(name string) ([]byte, error) {
	data, err := f.ReadFile(name)
	isUTF16 := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
	if err != nil || isUTF16 || utf8.Valid(data) {
		return data, err
	}
	gap := NotUTF8(name)
	f.log.add(opRead, name, gap)
	return nil, gap
}

// NotUTF8 returns the error for a text file in another encoding.
func NotUTF8(name string) *Gap {
	return &Gap{Path: name, Reason: "text that is not UTF-8, so some of its characters would be lost", Hint: "save it as UTF-8"}
}

// CheckNotEmpty warns of a file of objects or patches that is empty, which is what a
// failed `command > file` leaves behind. at is the line that names the file.
func CheckNotEmpty(name string, data []byte, at diag.Position) diag.List {
	if len(bytes.TrimSpace(data)) > 0 {
		return nil
	}
	return diag.List{diag.Warnf(code.EmptyFile, at, "%s is empty", name).
		WithHint("Flux deletes what it held; if that is meant, delete the file or write a comment in it")}
}

// placed returns the Gap that err stands for, with name as its path if it had none.
// It returns nil if err is no gap.
func placed(name string, err error) *Gap {
	if gap, ok := errors.AsType[*Gap](err); ok {
		return &Gap{Path: cmp.Or(gap.Path, name), Reason: gap.Reason, Hint: gap.Hint}
	}
	if errors.Is(err, fs.ErrPermission) {
		return &Gap{Path: name, Reason: "permission denied", Hint: "make it readable"}
	}
	return nil
}

// maxPointerSize is the size below which Git LFS takes a file for a pointer.
const maxPointerSize = 1024

// checkStandIn returns a Gap if data is what git stores in place of a file's contents.
// The bytes decide and not .gitattributes, so a commit or an export is covered too.
func checkStandIn(data []byte) error {
	isPointer := len(data) < maxPointerSize &&
		bytes.HasPrefix(data, []byte("version https://git-lfs.github.com/spec/")) &&
		bytes.Contains(data, []byte("\noid sha256:"))
	switch {
	case isPointer:
		return &Gap{Reason: "a Git LFS pointer, and not the file itself", Hint: "run `git lfs pull`, or turn on LFS in the CI job's checkout"}
	case bytes.HasPrefix(data, []byte("\x00GITCRYPT\x00")):
		return &Gap{Reason: "still encrypted by git-crypt", Hint: "run `git-crypt unlock`"}
	}
	return nil
}
