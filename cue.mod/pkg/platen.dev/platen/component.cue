package platen

// #Component is the package in a component's folder. Its paths are relative to
// that folder and may reach anywhere inside the repository.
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
	// SOPS-encrypted files are copied byte for byte.
	files?: [...string]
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

// #Base is an existing kustomization, used as it is.
#Base: {
	// The folder that holds kustomization.yaml.
	path!: string
	// Whether its own patches may match nothing. Default: false.
	optionalPatches?: bool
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
