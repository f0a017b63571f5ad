package cross

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/workload"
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
	// Fields may hold what Data parses to, if the render has that in memory anyway.
	// Checks call Load, which then need not parse.
	Fields map[string]any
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
		if o.Fields != nil {
			o.loaded = &manifest.Object{Fields: o.Fields, Source: o.File, ClusterScoped: o.ID.Namespace == ""}
			return
		}
		o.loaded = o.parse()
		// The origin would keep the file's whole syntax tree in memory.
		o.loaded.Origin = nil
	})
	return o.loaded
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

// FieldsToKeep returns what to put in an Object's Fields. That is nil for most kinds,
// because checks load too few of them to be worth the memory.
func FieldsToKeep(o *manifest.Object) map[string]any {
	kind := o.GroupKind()
	setsRules := kind.Group == "" && (kind.Kind == "Namespace" || kind.Kind == "LimitRange" || kind.Kind == "ResourceQuota")
	if o.Encrypted != nil || !setsRules && !workload.RunsPods(kind) {
		return nil
	}
	return o.Fields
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
