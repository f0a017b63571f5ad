//go:build pins

package pins

import (
	_ "github.com/gofrs/flock"
	_ "github.com/santhosh-tekuri/jsonschema/v6"
	_ "k8s.io/pod-security-admission/policy"
)
