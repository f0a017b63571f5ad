package cross

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Instance is an instance with its objects.
type Instance struct {
	*spec.Instance
	// Objects are sorted by ID.
	Objects []*Object
}

// Object is a rendered object, whose file is parsed only on demand.
type Object struct {
	ID       manifest.ID
	Stage    spec.Stage
	Instance *Instance
	// File is the path of the object's file from the root, and Data is its content.
	File string
	Data []byte
	// Facts are what Gather returned for the object.
	Facts Facts

	loadOnce, digestOnce sync.Once
	loaded               *manifest.Object
	digest               [sha256.Size]byte
}

// String gives Kind/name, which is how messages name an object.
func (o *Object) String() string { return o.ID.Kind + "/" + o.ID.Name }

// Load returns the object as Flux reads it, and parses its file on the first call.
// The result is shared, and must not be changed. If it has Encrypted set, any of
// its values may be ciphertext.
func (o *Object) Load() *manifest.Object {
	o.loadOnce.Do(func() {
		// The file has no errors: it was written or read earlier in this render.
		objects, _ := manifest.Decode(o.File, o.Data)
		o.loaded = &manifest.Object{Source: o.File}
		// Only a SOPS file holds more than one object.
		for _, candidate := range objects {
			candidate.ClusterScoped = o.ID.Namespace == ""
			if len(objects) == 1 || candidate.ID() == o.ID {
				o.loaded = candidate
			}
		}
	})
	return o.loaded
}

// Warnf returns a warning about the field at path. The message starts with the object's name.
func (o *Object) Warnf(c code.Code, path manifest.Path, format string, args ...any) Finding {
	problem := diag.Warnf(c, diag.Position{}, "%s: %s", o, fmt.Sprintf(format, args...))
	return Finding{Problem: problem.About(o.ID.Subject()), Path: path}
}

// Digest returns a text that changes if the list of objects does, or the identity,
// instance, stage or content of any of them. It parses nothing.
func Digest(objects ...*Object) string {
	hash := sha256.New()
	for _, o := range objects {
		o.digestOnce.Do(o.computeDigest)
		hash.Write(o.digest[:])
	}
	return string(hash.Sum(nil))
}

func (o *Object) computeDigest() {
	hash := sha256.New()
	// The file's path holds the instance and the stage.
	hash.Write([]byte(o.File + "\x00" + o.ID.String() + "\x00"))
	hash.Write(o.Data)
	hash.Sum(o.digest[:0])
}
