// Package spec holds what the user's CUE says as plain Go data, with defaults
// filled in and with the positions that errors point at.
package spec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// Platform is the package in platform/.
type Platform struct {
	// Clusters are sorted by name.
	Clusters []*Cluster
	// Policies are sorted by name.
	Policies []Policy
	// Repositories maps the start of a URL to the way of reaching it.
	Repositories map[string]RepositoryAccess
	// Waves are the names under promotion, in order. It is nil without promotion.
	Waves []string
}

// Cluster is one Kubernetes cluster.
type Cluster struct {
	Name        string
	Edition     Edition
	KubeVersion KubeVersion
	APIVersions []string
	// DeclinedAPIs are the entries of apiVersions that are set to false.
	DeclinedAPIs []string
	// CRDs are file patterns from the root.
	CRDs []Text
	// RemoteCRDs are the entries of crds that are URLs.
	RemoteCRDs []Reference
	// Scopes are the custom kinds that are declared without a definition.
	Scopes   []manifest.CRD
	Existing Existing
	Labels   map[string]string
	Context  string
	Flux     Flux
	// Instances are sorted by address. Disabled ones are left out, and the
	// generated instance is not among them.
	Instances []*Instance
	// Written are the instances as the work tree has them. They differ from Instances
	// only on a later wave, whose instances come from their releases.
	Written []*Instance
	// Wave is the cluster's index in the platform's Waves, and 0 without promotion.
	Wave     int
	Position diag.Position
}

// Instance is a component placed on a cluster.
type Instance struct {
	Address Address
	Cluster *Cluster
	Edition Edition
	// HelmEngine renders the releases that choose none.
	HelmEngine HelmEngine
	// Path is the component's folder, from the root, or its import path.
	Path      Text
	Namespace string
	// NamespaceGiven is false where Namespace is only the instance's name.
	NamespaceGiven    bool
	DependsOn         []Dependency
	Labels            map[string]string
	Patches           []Patch
	Flux              Flux
	InferDependencies bool
	Frozen            bool
	// Staged is set for an instance that a change reaches only by promotion.
	Staged bool
	// Held is nil for an instance that renders from the work tree.
	Held *Held
	// Accept holds the instance's own entries. Its component may have more.
	Accept []Acceptance
	// Substitute holds the values of ${NAME}, by name.
	Substitute map[string]Text
	// AlreadyRun names the runs of hook Jobs that are left out.
	AlreadyRun []Text
	// Grants are what a project's component may render outside ProjectNamespace.
	Grants           []manifest.Target
	ProjectNamespace string
	Position         diag.Position
}

// Held says which release an instance renders from.
type Held struct {
	// Release and Inputs are the IDs of the release and of its files.
	Release, Inputs string
	// HotFixes are the settings that were taken from the work tree since.
	HotFixes []string
}

// ShortID returns the start of a release's ID, by which messages name it.
func ShortID(id string) string { return id[:min(len(id), 12)] }

// String names the release and its hot fixes.
func (h Held) String() string {
	if len(h.HotFixes) == 0 {
		return ShortID(h.Release)
	}
	return ShortID(h.Release) + " with a hot fix of " + strings.Join(h.HotFixes, ", ")
}

// Dependency is an entry of dependsOn, resolved to an instance that exists.
type Dependency struct {
	Address  Address
	Position diag.Position
}

// Text is a string and the place where the user wrote it.
type Text struct {
	Value    string
	Position diag.Position
}

// Data is free-form manifest data and a way to find its fields in CUE.
type Data struct {
	Fields map[string]any
	Locate manifest.Locator
}

// Flux holds the settings of generated Kustomizations, with all layers merged.
type Flux struct {
	Namespace string
	// Path is where rendered/ sits inside the source.
	Path string
	// Spec holds the fields of a Kustomization's spec that the user set.
	Spec Data
}

// KubeVersion is a Kubernetes version. Its major number is 1.
type KubeVersion struct {
	Minor, Patch int
	// Text is the version as the user wrote it.
	Text     string
	Position diag.Position
}

var kubeVersionPattern = regexp.MustCompile(`^v?1\.(0|[1-9]\d{0,3})(?:\.(\d{1,4})([-+][0-9A-Za-z.+-]+)?)?$`)

// ParseKubeVersion reads "1.34", "v1.34.2" or "v1.34.2-eks-1".
func ParseKubeVersion(text string) (KubeVersion, bool) {
	match := kubeVersionPattern.FindStringSubmatch(text)
	if match == nil {
		return KubeVersion{}, false
	}
	version := KubeVersion{Text: text}
	version.Minor, _ = strconv.Atoi(match[1])
	version.Patch, _ = strconv.Atoi(match[2])
	return version, true
}

// String gives the version as v1.34.0.
func (v KubeVersion) String() string { return fmt.Sprintf("v1.%d.%d", v.Minor, v.Patch) }
