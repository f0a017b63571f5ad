package spec

import "platen.dev/platen/internal/diag"

// Chart names a chart in the repository (Path) or in a remote one (the rest).
type Chart struct {
	Path       Text
	Repo, Name string
	Version    Text
	Access     RepositoryAccess
	Patches    []Text
	Position   diag.Position
}

// RepositoryAccess says how to reach a chart repository.
type RepositoryAccess struct {
	UsernameEnv, PasswordEnv string
	// CAFile is a path from the root.
	CAFile    string
	PlainHTTP bool
}
