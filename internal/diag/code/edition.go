package code

import "slices"

// NewInEdition2 lists every difference between editions 1 and 2. Each is a check
// that warns, a correction of the output, or both. In edition 1 the output stays
// as it was, and the warning is only a note. docs/editions.md has the same list.
func NewInEdition2() []Code {
	return []Code{
		// Hooks and Jobs.
		HookNotAwaited,
		HookNotRerun,
		HookRenamed,
		HookBothSides,
		HookPod,
		LaterPrerequisite,
		JobTTL,
		JobRevision,
		UpgradeDiffers,

		// Stages that could never pass.
		ClaimNeverBound,
		SameStageDryRun,
		ServerComesLater,
		StatefulSetLongName,

		// Fields that Flux and a controller would fight over.
		AggregatedRules,
		ExportedMetadata,
		AutoscaledReplicas,
		PlaceholderOverwrites,

		// Meaning that would change on the way to the cluster.
		LineEnds,
		NullValue,
		PatchedEmptyKey,
		StaleHash,
		StaleReference,

		// Charts.
		ChartOwnCRD,
		IgnoredDefaults,

		// Flux's own kinds.
		FluxSchema,

		// References between objects.
		MissingObject,
		MissingKey,
		MissingPort,
		UnmatchedSelector,
		RemovedObject,
		LaterInstance,

		// Admission.
		PodSecurity,
		LimitRange,
		ResourceQuota,
		AdmissionPolicy,
	}
}

// IsNewInEdition2 reports whether NewInEdition2 lists the code.
func (c Code) IsNewInEdition2() bool { return slices.Contains(NewInEdition2(), c) }
