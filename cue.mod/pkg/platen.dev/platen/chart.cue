package platen

// #Chart is either a path, or a repo with a name and a version.
#Chart: {
	#RepositoryAccess

	// A chart folder or .tgz file in the repository.
	path?: string
	// A Helm repository (https://...) or an OCI registry (oci://...), without
	// the chart's name.
	repo?: string
	// The chart's name in repo.
	name?: string
	// An exact version or a semver range. platen.lock holds what it resolved to.
	version?: string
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
