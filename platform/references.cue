package platform

import "example.com/platform/components/references"

projects: {}
clusters: {}

// Refuses a caller, volume or role that does not exist. It waits for a platform
// without other errors, which it would only repeat.
_references: {
	if projects != _|_ && clusters != _|_ {
		references.#Check & {
			#projects: projects
			#clusters: clusters

			// Pods and claims that are no instance or volume here, as NAMESPACE/NAME.
			#elsewhere: []
		}
	}
}
