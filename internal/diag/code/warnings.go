package code

import "slices"

// firstEditionWarnings are the warnings of every edition that accept can silence.
//
// A policy's warning is not among them, because the platform decides on exceptions
// to its policies. Neither is a warning about the platform or a command as a whole.
func firstEditionWarnings() []Code {
	return []Code{
		ChartDependency,
		ChartLookup,
		DeniedAPI,
		DependencyCycle,
		DuplicateKey,
		EmptyRelease,
		FluxBuildFails,
		HookPrerequisite,
		HookWeights,
		InvalidField,
		InvalidKustomization,
		NoCRD,
		ObjectTooLarge,
		StrayHook,
		UnknownAPI,
		UnknownField,
		UnknownValue,
		ValueNumber,
		ValueShape,
	}
}

// Acceptable returns the codes of the warnings that accept can silence.
func Acceptable() []Code { return slices.Concat(firstEditionWarnings(), NewInEdition2()) }

// IsAcceptable reports whether accept can silence a warning with the code.
func (c Code) IsAcceptable() bool { return slices.Contains(Acceptable(), c) }
