// Package code names the kinds of problem. Users' scripts and their accept
// fields hold these names, so a released code never changes.
// docs/problems.md explains each one.
package code

// Code is the stable name of a kind of problem, in kebab-case.
type Code string

// Commands.
const (
	Usage           Code = "usage"
	NothingSelected Code = "nothing-selected"
	NoRepository    Code = "no-repository"
	FileInTheWay    Code = "file-in-the-way"
	Interrupted     Code = "interrupted"
	Failed          Code = "failed"
	InternalError   Code = "internal-error"
)

// CUE.
const (
	InvalidCUE      Code = "invalid-cue"
	IgnoredCUEFile  Code = "ignored-cue-file"
	UnknownField    Code = "unknown-field"
	MissingSetting  Code = "missing-setting"
	InvalidSetting  Code = "invalid-setting"
	InvalidPath     Code = "invalid-path"
	MissingFile     Code = "missing-file"
	UnmatchedTarget Code = "unmatched-target"
	UnusedAccept    Code = "unused-accept"
	InvalidPolicy   Code = "invalid-policy"
	Policy          Code = "policy"
)

// Files.
const (
	InvalidYAML     Code = "invalid-yaml"
	DuplicateKey    Code = "duplicate-key"
	NotAnObject     Code = "not-an-object"
	EmptyFile       Code = "empty-file"
	IncompleteInput Code = "incomplete-input"
	LimitExceeded   Code = "limit-exceeded"
)

// Charts.
const (
	InvalidChart    Code = "invalid-chart"
	ChartDependency Code = "chart-dependency"
	ChartPatch      Code = "chart-patch"
	NotFound        Code = "not-found"
	RequestFailed   Code = "request-failed"
	Offline         Code = "offline"
	NotLocked       Code = "not-locked"
	InvalidLock     Code = "invalid-lock"
	DigestMismatch  Code = "digest-mismatch"
	NotVendored     Code = "not-vendored"
)

// Helm.
const (
	TemplateFailed   Code = "template-failed"
	ChartKubeVersion Code = "chart-kube-version"
	InvalidValue     Code = "invalid-value"
	ValuesSchema     Code = "values-schema"
	UnknownValue     Code = "unknown-value"
	ValueShape       Code = "value-shape"
	ValueNumber      Code = "value-number"
	UnstableOutput   Code = "unstable-output"
	ChartLookup      Code = "chart-lookup"
	DeniedAPI        Code = "denied-api"
	EmptyRelease     Code = "empty-release"
	StrayHook        Code = "stray-hook"
	HookWeights      Code = "hook-weights"
)

// Kustomize and patches.
const (
	InvalidKustomization     Code = "invalid-kustomization"
	UnsupportedKustomization Code = "unsupported-kustomization"
	PatchFailed              Code = "patch-failed"
	SubstitutionFailed       Code = "substitution-failed"
)

// Objects.
const (
	InvalidField       Code = "invalid-field"
	UnknownAPI         Code = "unknown-api"
	UnknownKubeVersion Code = "unknown-kube-version"
	NoCRD              Code = "no-crd"
	InvalidCRD         Code = "invalid-crd"
	DuplicateObject    Code = "duplicate-object"
	LocalConfig        Code = "local-config"
	PlainSecret        Code = "plain-secret"
	NoDecryption       Code = "no-decryption"
	EncryptedFile      Code = "encrypted-file"
	OutsideProject     Code = "outside-project"
	ObjectTooLarge     Code = "object-too-large"
	FluxBuildFails     Code = "flux-build-fails"
)

// Order and output.
const (
	FluxName          Code = "flux-name"
	UnknownDependency Code = "unknown-dependency"
	DependencyCycle   Code = "dependency-cycle"
	HookPrerequisite  Code = "hook-prerequisite"
	NotRendered       Code = "not-rendered"
	EmptyInstance     Code = "empty-instance"
	ClusterRemoval    Code = "cluster-removal"
	DamagedOutput     Code = "damaged-output"
	HiddenOutput      Code = "hidden-output"
	Stale             Code = "stale"
	Frozen            Code = "frozen"
)

// Git and publishing.
const (
	GitFailed          Code = "git-failed"
	UnknownRevision    Code = "unknown-revision"
	GitFilter          Code = "git-filter"
	UncommittedChanges Code = "uncommitted-changes"
	PublishConflict    Code = "publish-conflict"
	SourceMismatch     Code = "source-mismatch"
	IncompleteDiff     Code = "incomplete-diff"
)

// Promotion.
const (
	NoRelease        Code = "no-release"
	UnusedRelease    Code = "unused-release"
	DamagedRelease   Code = "damaged-release"
	PromotionRefused Code = "promotion-refused"
	NotEditable      Code = "not-editable"
)

// Live clusters.
const (
	WrongContext       Code = "wrong-context"
	ClusterUnreachable Code = "cluster-unreachable"
	ServerRefusal      Code = "server-refusal"
	ForeignObject      Code = "foreign-object"
	HelmOwnedField     Code = "helm-owned-field"
	NotInCluster       Code = "not-in-cluster"
	Suspended          Code = "suspended"
	NotReady           Code = "not-ready"
	PlatformUnreadable Code = "platform-unreadable"
)

// Import.
const (
	NotImportable  Code = "not-importable"
	CutoverRefused Code = "cutover-refused"
)

// The checks and corrections of edition 2. NewInEdition2 must list each.
const (
	// Hooks and Jobs.
	HookNotAwaited    Code = "hook-not-awaited"
	HookNotRerun      Code = "hook-not-rerun"
	HookRenamed       Code = "hook-renamed"
	HookBothSides     Code = "hook-both-sides"
	HookPod           Code = "hook-pod"
	LaterPrerequisite Code = "later-prerequisite"
	JobTTL            Code = "job-ttl"
	JobRevision       Code = "job-revision"
	UpgradeDiffers    Code = "upgrade-differs"

	// Stages that could never pass.
	ClaimNeverBound     Code = "claim-never-bound"
	SameStageDryRun     Code = "same-stage-dry-run"
	ServerComesLater    Code = "server-comes-later"
	StatefulSetLongName Code = "statefulset-long-name"

	// Fields that Flux and a controller would fight over.
	AggregatedRules       Code = "aggregated-rules"
	ExportedMetadata      Code = "exported-metadata"
	AutoscaledReplicas    Code = "autoscaled-replicas"
	PlaceholderOverwrites Code = "placeholder-overwrites"

	// Meaning that would change on the way to the cluster.
	LineEnds        Code = "line-ends"
	NullValue       Code = "null-value"
	PatchedEmptyKey Code = "patched-empty-key"
	StaleHash       Code = "stale-hash"
	StaleReference  Code = "stale-reference"

	// Charts.
	ChartOwnCRD     Code = "chart-own-crd"
	IgnoredDefaults Code = "ignored-defaults"

	// Flux's own kinds.
	FluxSchema Code = "flux-schema"

	// References between objects.
	MissingObject     Code = "missing-object"
	MissingKey        Code = "missing-key"
	MissingPort       Code = "missing-port"
	UnmatchedSelector Code = "unmatched-selector"
	RemovedObject     Code = "removed-object"
	LaterInstance     Code = "later-instance"

	// Admission.
	PodSecurity     Code = "pod-security"
	LimitRange      Code = "limit-range"
	ResourceQuota   Code = "resource-quota"
	AdmissionPolicy Code = "admission-policy"
)
