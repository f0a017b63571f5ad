package kustomize

import (
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// schemaUse is what a piece of work does with kyaml's process-wide schema.
type schemaUse int

const (
	// readsScopes asks only which kinds have a namespace, which needs no parsing.
	readsScopes schemaUse = iota
	// mergesLists needs the built-in schema, which is slow to parse.
	mergesLists
	// replacesSchema is a build with an openapi field.
	replacesSchema
)

// schemaGuard is global because kyaml's schema is global. kyaml reads the schema
// without a lock, so parsing or replacing the schema must exclude all other work.
var schemaGuard struct {
	sync.RWMutex
	parsed bool
}

// withSchema runs work while kyaml's schema is fit for its use. Calls must not nest.
func withSchema(use schemaUse, work func()) {
	if use == replacesSchema {
		schemaGuard.Lock()
		defer schemaGuard.Unlock()
		schemaGuard.parsed = false
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
		work()
		return
	}
	schemaGuard.RLock()
	// This is a loop because another build may reset the schema between the two locks.
	for use == mergesLists && !schemaGuard.parsed {
		schemaGuard.RUnlock()
		parseSchema()
		schemaGuard.RLock()
	}
	defer schemaGuard.RUnlock()
	work()
}

func parseSchema() {
	schemaGuard.Lock()
	defer schemaGuard.Unlock()
	openapi.Schema()
	schemaGuard.parsed = true
}
