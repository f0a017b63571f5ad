// Written by platen; `platen types` replaces this file.

// Package platen is the schema of a platen repository. platen evaluates with
// the copy in its binary; the one under cue.mod is for editors and for cue.
package platen

// #Platform is the package in platform/.
#Platform: {
	// The edition of every instance that has no nearer one. Default: 1.
	edition?: #Edition
	// Defaults for every generated Flux Kustomization.
	flux?: #Flux
	// Defaults for every Helm release.
	helm?: {
		// The engine of each release that chooses none. Default: "v3".
		engine?: #HelmEngine
	}
	// The clusters, by name. A name is a DNS label.
	clusters?: [string]: #Cluster
	// The projects, by name. A name is a DNS label.
	projects?: [string]: #Project
	// Rules that the rendered objects must satisfy, by name.
	policies?: [string]: #Policy
	// How to reach chart repositories, git repositories and URLs, by the start of their URL.
	repositories?: [string]: #RepositoryAccess
	// Makes a change reach the clusters in waves, by `platen promote`.
	promotion?: {
		// The waves in order. The first renders from the work tree, and each
		// later one from the releases in platen.releases/.
		waves!: [...string]
	}
}

// #Cluster is one Kubernetes cluster, rendered into rendered/NAME.
#Cluster: {
	// The Kubernetes version: "1.34", "1.34.2" or "v1.34.2".
	kubeVersion!: string
	// The edition of the cluster's instances. Default: the platform's.
	edition?: #Edition
	// APIs beyond the built-in ones, as group/version or group/version/Kind,
	// for the .Capabilities of charts. In a set, false keeps one from them on purpose.
	apiVersions?: #Names
	// CRDs that are installed by other means: files, as patterns from the root, or
	// URLs in Kustomize's spellings. They give scopes and schemas, and are not rendered.
	crds?: #Names
	// The scope of custom kinds whose CRD is not at hand, by group and kind.
	// Objects of such a kind are not checked against a schema.
	scopes?: [string]: [string]: "Namespaced" | "Cluster"
	// What is in the cluster without being rendered. A Namespace here is not
	// generated. With the field, even as [], every required reference must be to a
	// rendered object or to one of these. Without it, only plain mistakes are reported.
	existing?: [...#Target]
	// Labels, for -l and for a project's clusterSelector.
	labels?: [string]: string
	// Free-form data that components read as instance.cluster.facts.
	facts?: {...}
	// The kubeconfig context of this cluster, for commands that contact it.
	context?: string
	// The cluster's wave, one of promotion.waves. Default: the cluster's name.
	wave?: string
	// Defaults for this cluster's Flux Kustomizations.
	flux?: #Flux
	// The instances, by name. A name is a DNS label.
	components?: [string]: #InstanceSettings
}

// #InstanceSettings places a component on a cluster.
#InstanceSettings: {
	// The component's folder, from the root, or its import path within a CUE
	// module that the repository depends on. Default: components/NAME.
	path?: string
	// The namespace of objects that name none. Default: the instance's name,
	// or in a project the project's namespace.
	namespace?: string
	// The instance's edition. Default: its project's, or else its cluster's.
	edition?: #Edition
	// Warnings to accept, beside those that the component accepts.
	accept?: #Accept
	// Instances of the same cluster that Flux makes ready first: NAME,
	// PROJECT/NAME, or a sibling in the same project by its bare name.
	dependsOn?: #Names
	// Labels, for -l.
	labels?: [string]: string
	// Settings for the component, checked against its own config.
	config?: {...}
	// Patches by name, applied in order of their names after the component's.
	patches?: [string]: #Patch
	// Values for ${NAME}, replaced by Flux's rules while rendering: in objects,
	// patches and Helm values, but not in what a chart's templates write.
	substitute?: [string]: string
	// Settings for this instance's Flux Kustomizations.
	flux?: #Flux
	// Whether to depend on whatever renders the namespaces and CRDs that this
	// instance uses. Default: true.
	inferDependencies?: bool
	// Hook Jobs that Helm has run, by their rendered names, such as
	// "migrate-5d1c03be". Each is left out until it changes.
	alreadyRun?: #Names
	// Whether to keep the rendered objects as they are, once they exist.
	// Default: false.
	frozen?: bool
	// Whether changes wait for promotion. With false, the instance renders from
	// the work tree on every wave. Default: its project's, or else true.
	staged?: bool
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
	// Warnings to accept for that component.
	accept?: #Accept
	// The edition of the project's instances. Default: the cluster's.
	edition?: #Edition
	// Instances that Flux makes ready before the project.
	dependsOn?: #Names
	// Labels for all of the project's instances, for -l.
	labels?: [string]: string
	// Defaults for the Flux Kustomizations of all of the project's instances.
	flux?: #Flux
	// Objects that the project's components may render although they are
	// cluster-scoped or in another namespace.
	grants?: [...#Target]
	// Whether changes to the project's instances wait for promotion. Default: true.
	staged?: bool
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

// #Edition says which corrections and checks apply: 1 or 2. An upgrade of platen
// never disturbs what runs; a move to the next edition may.
#Edition: int

// #Accept silences warnings: by their code, for the objects that the targets
// pick. {} picks all. A target that silences nothing is reported, unless it is optional.
#Accept: [string]: [...#Target]

// #Names is a list, or a set in which false leaves an entry out. Sets from
// several places combine, which lists do not.
#Names: [...string] | {[string]: bool}

// #Component is the package in a component's folder. Its paths are relative to
// that folder and may reach anywhere inside the repository, or its own module.
#Component: {
	// Where the component is being rendered. platen fills it in.
	instance?: #Instance
	// The settings that the component takes. platen fills them in from the
	// platform. They are closed at every depth unless they say "...".
	config?: _
	// Helm releases, by release name.
	helm?: [string]: #Release
	// Existing kustomizations, by a name of your choice.
	kustomize?: [string]: #Base
	// Patterns of plain YAML or JSON files. Each must match a file.
	// SOPS-encrypted files stay encrypted, and can change only in their namespace.
	files?: [...string]
	// URLs of plain YAML or JSON files. platen.lock holds the digest of each.
	urls?: [...string]
	// Objects by kind and name. The keys give kind and, by default, metadata.name.
	resources?: [string]: [string]: {...}
	// Objects to leave out.
	exclude?: [...#Target]
	// Patches by name, applied in order of their names.
	patches?: [string]: #Patch
	// A last Kustomize step over all objects: any field of a kustomization.yaml.
	kustomization?: {...}
	// Names, with *, of Secrets whose plain text may be committed.
	allowSecrets?: #Names
	// Warnings to accept.
	accept?: #Accept
	// Objects that skip the schema check.
	unchecked?: [...#Target]
	// Objects that Flux applies before or after the rest.
	stages?: {
		// Applied, and ready, before the main stage.
		pre?: [...#Target]
		// Applied once the main stage is ready.
		post?: [...#Target]
	}
	// Whether an instance may have no objects, which makes Flux delete all that
	// it had. Default: false.
	allowEmpty?: bool
}

// #Instance says where a component is being rendered.
#Instance: {
	// The instance's name.
	name: string
	// The namespace of objects that name none.
	namespace: string
	// The project's name, if the instance is part of one.
	project?: string
	// The cluster.
	cluster: {
		// The cluster's name.
		name: string
		// Its Kubernetes version, as the platform gives it.
		kubeVersion: string
		// Its labels.
		labels: [string]: string
		// Its free-form facts.
		facts: {...}
	}
}

// #Base is an existing kustomization, used as it is. It has either path or git.
#Base: {
	// The folder that holds kustomization.yaml.
	path?: string
	// Such a folder in a git repository.
	git?: #Git
	// Whether its own patches may match nothing. Default: false.
	optionalPatches?: bool
}

// #Git is a folder in a git repository.
#Git: {
	// The repository, as `git clone` takes it: https://, ssh://, git:// or USER@HOST:PATH.
	url!: string
	// A tag, a branch or a full commit. platen.lock holds the commit that it stood for.
	ref!: string
	// The folder, from the top of that repository. Default: the top.
	path?: string
}

// #Target picks objects. A field that is left out matches everything, and * in
// a group, version, kind, name or namespace stands for any text.
#Target: {
	// The API group; "" or "core" for the one without a name.
	group?: string
	// The API version within the group, such as "v1".
	version?: string
	// The kind.
	kind?: string
	// The object's name.
	name?: string
	// The object's namespace.
	namespace?: string
	// A Kubernetes label selector, such as "app=web,tier!=cache".
	labelSelector?: string
	// The same, for annotations.
	annotationSelector?: string
	// Whether the target may match nothing. Default: false.
	optional?: bool
}

// #Patch changes objects. It has either merge or json.
#Patch: {
	// The objects to change.
	target!: #Target
	// A strategic merge patch.
	merge?: {...}
	// An RFC 6902 JSON patch.
	json?: [...{
		// The operation.
		op!: "add" | "remove" | "replace" | "move" | "copy" | "test"
		// A JSON pointer, in which ~1 stands for a slash within a key.
		path!: string
		// The value to add, replace with or test for.
		value?: _
		// The pointer to move or copy from.
		from?: string
	}]
	// Whether the patch may match nothing. Default: false.
	optional?: bool
}

// #HelmEngine is a major version of Helm. platen has both built in.
#HelmEngine: "v3" | "v4"

// #Release is a Helm chart with its values.
#Release: {
	// The chart.
	chart!: #Chart
	// The major version of Helm that renders the chart. Default: the platform's
	// helm.engine, or else "v3".
	engine?: #HelmEngine
	// The release name. Default: the key under helm.
	release?: string
	// Values files, merged in order by Helm's rules.
	valuesFiles?: [...string]
	// Values on top of those files. null removes a default.
	values?: {...}
	// What becomes of install and upgrade hooks: stages of their own, the main
	// stage, or nothing. Default: "ordered".
	hooks?: "ordered" | "inline" | "none"
	// What .Release.IsInstall and .Release.IsUpgrade say in every render.
	// Default: an install, with a warning if an upgrade would give other objects.
	renderAs?: "install" | "upgrade"
	// Whether to render the chart's crds/ folders. Default: true.
	crds?: bool
	// Whether to skip the values.schema.json of the chart and its subcharts.
	// Default: false.
	skipSchema?: bool
	// Values to accept, with all below them, although the chart does not know
	// them or has a default of another shape: paths such as "image.flavour", or
	// "*" for all. The chart's own schema still applies.
	uncheckedValues?: [...string]
	// Whether to accept without a warning that the chart's lookup calls find
	// nothing. Default: false.
	allowLookup?: bool
	// Whether each document of a template gets a last newline, as under Helm's
	// command. Flux's helm-controller adds none, which shows where a document
	// ends in a block of text. Default: true.
	finalNewline?: bool
}

// #Chart is a path, a folder in git, or a repo with a name and a version.
#Chart: {
	#RepositoryAccess

	// A chart folder or .tgz file in the repository.
	path?: string
	// A chart folder or .tgz file in a git repository.
	git?: #Git
	// A Helm repository (https://...) or an OCI registry (oci://...), without
	// the chart's name.
	repo?: string
	// The chart's name in repo.
	name?: string
	// An exact version or a semver range. platen.lock holds what it resolved to.
	version?: string
	// The version that templates see as .Chart.Version, in place of the chart's own.
	versionAs?: string
	// Files with unified diffs, applied in order to the chart before it renders.
	// Paths inside them start at the chart's folder.
	patches?: [...string]
}

// #RepositoryAccess says how to reach a repository, beyond Helm's and Docker's
// own configuration.
#RepositoryAccess: {
	// The environment variable that holds the user name.
	usernameEnv?: string
	// The environment variable that holds the password. Without usernameEnv it
	// holds a bearer token.
	passwordEnv?: string
	// A PEM file with further certificate authorities to trust: on a chart from
	// the component's folder, in the platform from the root.
	caFile?: string
	// Whether to reach an OCI registry without TLS. Default: false.
	plainHTTP?: bool
}

// #Flux holds settings for generated Flux Kustomizations. The nearest setting
// wins: instance, project, cluster, platform. Except for namespace and path,
// these are the fields of a Kustomization's spec.
#Flux: {
	// The namespace of the Kustomizations. Default: "flux-system".
	namespace?: string
	// Where rendered/ sits inside the source. Default: "./rendered".
	path?: string
	// The Flux source that holds rendered/.
	sourceRef?: {
		// The source's API version.
		apiVersion?: string
		// Default: "GitRepository".
		kind?: "GitRepository" | "OCIRepository" | "Bucket" | "ExternalArtifact"
		// Default: "flux-system".
		name?: string
		// Default: the Kustomization's namespace.
		namespace?: string
	}
	// Kustomizations that platen does not generate, which Flux makes ready first.
	// For other instances, use the instance's own dependsOn.
	dependsOn?: [...{
		// The Kustomization's name.
		name!: string
		// Default: the namespace of the instance's Kustomizations.
		namespace?: string
		// A CEL expression that says when the Kustomization counts as ready.
		readyExpr?: string
	}]
	// How often Flux corrects drift. Default: "10m".
	interval?: #Duration
	// How soon Flux tries again after a failure. Default: "1m".
	retryInterval?: #Duration
	// How long applying and waiting may take. Default: "5m".
	timeout?: #Duration
	// Whether Flux deletes what is no longer rendered. Default: true.
	prune?: bool
	// Whether Ready means healthy and not merely applied. Default: true, except
	// for the instances project and namespaces, and where healthChecks is set.
	wait?: bool
	// Whether Flux deletes and recreates an object that it cannot change.
	force?: bool
	// Whether Flux leaves the instance alone.
	suspend?: bool
	// What becomes of the objects when the Kustomization is deleted.
	deletionPolicy?: "MirrorPrune" | "Delete" | "WaitForTermination" | "Orphan"
	// The ServiceAccount that Flux applies as, in the Kustomization's namespace.
	serviceAccountName?: string
	// How Flux decrypts SOPS files.
	decryption?: {
		// Default: "sops".
		provider?: "sops"
		// The Secret with the private keys.
		secretRef?: {
			// The Secret's name.
			name!: string
		}
		// The ServiceAccount with access to a cloud key service.
		serviceAccountName?: string
	}
	// Objects whose health makes the main stage ready, in place of wait.
	healthChecks?: [...{...}]
	// CEL expressions that say when a custom resource is healthy.
	healthCheckExprs?: [...{...}]
	// Fields whose drift Flux leaves alone.
	ignore?: [...{...}]
	// How Flux reaches a remote cluster.
	kubeConfig?: {...}

	// Labels and annotations that Flux adds to every object, unseen in review.
	commonMetadata?: {...}
	// Annotations about the build that Flux adds, unseen in review.
	buildMetadata?: [...string]
	// Variables that Flux substitutes in every object, unseen in review.
	postBuild?: {...}
	// A namespace that overrides that of every object, unseen in review.
	targetNamespace?: string
	// A prefix for every object's name, unseen in review.
	namePrefix?: string
	// A suffix for every object's name, unseen in review.
	nameSuffix?: string
	// Kustomize patches that Flux applies, unseen in review.
	patches?: [...{...}]
	// Images that Flux replaces, unseen in review.
	images?: [...{...}]
	// Kustomize components that Flux adds, unseen in review.
	components?: [...string]
	// Whether Flux skips components that do not exist.
	ignoreMissingComponents?: bool
}

// #Duration is a length of time such as "90s" or "1h30m".
#Duration: =~"^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$"
