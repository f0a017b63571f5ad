package platen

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
