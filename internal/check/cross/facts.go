package cross

import (
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// Facts are the little that the checks in this package need to know of one object.
// They are stored as JSON in the cache entry of its instance.
type Facts struct {
	// IsEncrypted is set for an object in a SOPS file.
	IsEncrypted bool `json:",omitempty"`
	// CustomVersion is the version of a custom resource.
	CustomVersion string `json:",omitempty"`
	// Calls are those that the object has the API server make.
	Calls []Call `json:",omitempty"`
	// Autoscaler is set if the object is one.
	Autoscaler *workload.Autoscaler `json:",omitempty"`
}

// Gather returns the facts of an object. It reads only the object's fields, because
// an object from rendered/ has nothing else.
func Gather(o *manifest.Object) Facts {
	return Facts{
		IsEncrypted:   o.HasSOPS(),
		CustomVersion: gatherCustomVersion(o),
		Calls:         gatherCalls(o),
		Autoscaler:    gatherAutoscaler(o),
	}
}
