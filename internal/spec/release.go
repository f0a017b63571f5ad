package spec

import "platen.dev/platen/internal/diag"

// Release is a Helm chart with its values.
type Release struct {
	Name        string
	Chart       Chart
	Engine      HelmEngine
	ValuesFiles []Text
	Values      Data
	Hooks       HookMode
	RenderAs    RenderAs
	CRDs        bool
	SkipSchema  bool
	AllowLookup bool
	// SkipsFinalNewline ends each document as the template does.
	SkipsFinalNewline bool
	// UncheckedValues are paths as manifest.Path prints them, or "*".
	UncheckedValues []string
	Position        diag.Position
}

// HelmEngine is the major version of Helm that renders a release.
type HelmEngine string

// HelmV3 is the default.
const (
	HelmV3 HelmEngine = "v3"
	HelmV4 HelmEngine = "v4"
)

// HookMode says what becomes of a chart's install and upgrade hooks.
type HookMode string

// Hooks get stages of their own, stay in the main stage, or are left out.
const (
	HooksOrdered HookMode = "ordered"
	HooksInline  HookMode = "inline"
	HooksNone    HookMode = "none"
)

// RenderAs says whether a chart sees an install or an upgrade. It is empty if the
// user has not chosen, which renders as an install.
type RenderAs string

// AsUpgrade makes .Release.IsUpgrade true.
const AsUpgrade RenderAs = "upgrade"
