package cross

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"weak"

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

	loading sync.Mutex
	// loaded is weak, because the fields of all objects would take far more memory than their files.
	loaded weak.Pointer[manifest.Object]

	digestOnce sync.Once
	digest     [sha256.Size]byte
}

// String gives Kind/name, which is how messages name an object.
func (o *Object) String() string { return o.ID.Kind + "/" + o.ID.Name }

// Load returns the object as Flux reads it. It parses the file, unless an earlier result
// is still in memory. The result is shared, and must not be changed. If it has
// Encrypted set, any of its values may be ciphertext.
func (o *Object) Load() *manifest.Object {
	o.loading.Lock()
	defer o.loading.Unlock()
	loaded := o.loaded.Value()
	if loaded == nil {
		loaded = o.parse()
		o.loaded = weak.Make(loaded)
	}
	return loaded
}

// Locate returns the line of a field in the object's file.
func (o *Object) Locate(path manifest.Path) diag.Position { return o.parse().Locate(path) }

func (o *Object) parse() *manifest.Object {
	// The file has no errors: it was written or read earlier in this render.
	objects, _ := manifest.Decode(o.File, o.Data)
	for _, candidate := range objects {
		candidate.ClusterScoped = o.ID.Namespace == ""
		// Only a SOPS file holds more than one object.
		if len(objects) == 1 || candidate.ID() == o.ID {
			return candidate
		}
	}
	return &manifest.Object{Source: o.File}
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
