// Package platen is the schema of a platen repository. platen evaluates with
// the copy in its binary; the one under cue.mod is for editors and for cue.
package platen

// #Platform is the package in platform/.
#Platform: {
	// Defaults for every generated Flux Kustomization.
	flux?: #Flux
	// The clusters, by name. A name is a DNS label.
	clusters?: [string]: #Cluster
	// The projects, by name. A name is a DNS label.
	projects?: [string]: #Project
	// Rules that the rendered objects must satisfy, by name.
	policies?: [string]: #Policy
	// How to reach chart repositories, by the start of their URL.
	repositories?: [string]: #RepositoryAccess
}

// #Cluster is one Kubernetes cluster, rendered into rendered/NAME.
#Cluster: {
	// The Kubernetes version: "1.34", "1.34.2" or "v1.34.2".
	kubeVersion!: string
	// APIs beyond the built-in ones, as group/version or group/version/Kind,
	// for the .Capabilities of charts.
	apiVersions?: #Names
	// Files, as patterns from the root, with CRDs that are installed by other
	// means. They give scopes and schemas, and are not rendered.
	crds?: #Names
	// The scope of custom kinds whose CRD is not at hand, by group and kind.
	// Objects of such a kind are not checked against a schema.
	scopes?: [string]: [string]: "Namespaced" | "Cluster"
	// Labels, for -l and for a project's clusterSelector.
	labels?: [string]: string
	// Free-form data that components read as instance.cluster.facts.
	facts?: {...}
	// The kubeconfig context of this cluster, for commands that contact it.
	context?: string
	// Defaults for this cluster's Flux Kustomizations.
	flux?: #Flux
	// The instances, by name. A name is a DNS label.
	components?: [string]: #InstanceSettings
}

// #InstanceSettings places a component on a cluster.
#InstanceSettings: {
	// The component's folder, from the root. Default: components/NAME.
	path?: string
	// The namespace of objects that name none. Default: the instance's name,
	// or in a project the project's namespace.
	namespace?: string
	// Instances of the same cluster that Flux makes ready first: NAME,
	// PROJECT/NAME, or a sibling in the same project by its bare name.
	dependsOn?: #Names
	// Labels, for -l.
	labels?: [string]: string
	// Settings for the component, checked against its own config.
	config?: {...}
	// Patches by name, applied in order of their names after the component's.
	patches?: [string]: #Patch
	// Settings for this instance's Flux Kustomizations.
	flux?: #Flux
	// Whether to depend on whatever renders the namespaces and CRDs that this
	// instance uses. Default: true.
	inferDependencies?: bool
	// Whether to keep the rendered objects as they are, once they exist.
	// Default: false.
	frozen?: bool
	// Whether to act as if the instance were removed, so that Flux deletes its
	// objects. Default: false.
	disabled?: bool
}

// #Project is a tenant: a namespace on some clusters, and what runs in it.
#Project: {
	#ProjectSettings

	// The clusters that the project is on, each with settings that override the
	// project-wide ones: structs merge, scalars and lists replace.
	clusters?: [string]: #ProjectSettings
	// Adds every cluster that has all of these labels.
	clusterSelector?: [string]: string
}

// #ProjectSettings are what a project sets for all clusters or for one.
#ProjectSettings: {
	// The project's namespace. Default: the project's name.
	namespace?: string
	// The component that expands the project itself, as the instance named
	// project. Default: components/project.
	path?: string
	// Settings for that component.
	config?: {...}
	// Patches for the objects of that component.
	patches?: [string]: #Patch
	// Instances that Flux makes ready before the project.
	dependsOn?: #Names
	// Labels for all of the project's instances, for -l.
	labels?: [string]: string
	// Defaults for the Flux Kustomizations of all of the project's instances.
	flux?: #Flux
	// Objects that the project's components may render although they are
	// cluster-scoped or in another namespace.
	grants?: [...#Target]
	// The instances, by name. A name is a DNS label.
	components?: [string]: #InstanceSettings
	// Whether to act as if the project were removed, so that Flux deletes its
	// objects. Default: false.
	disabled?: bool
}

// #Policy is a rule that rendered objects must satisfy. It never changes one.
#Policy: {
	// The objects that the rule is about. Default: all.
	match?: #Target
	// What each of them must already satisfy. A missing field fails.
	require!: _
	// What to tell the author of an object that fails.
	message?: string
	// Whether a failure stops the render. Default: "error".
	severity?: "error" | "warning"
	// Selectors of instances that the rule does not apply to.
	except?: #Names
}

// #Names is a list, or a set in which false leaves an entry out. Sets from
// several places combine, which lists do not.
#Names: [...string] | {[string]: bool}
