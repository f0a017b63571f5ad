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

// schemaGuard is global because what it guards is. kyaml reads its schema
// without a lock, so the schema is parsed only while nobody else is at work.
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
