package diff

// Report is the result of a comparison. Its JSON form is promised to scripts.
type Report struct {
	// Version rises only if a field goes or changes its meaning.
	Version int `json:"version"`
	// Base and Head say what was compared. The caller fills them in.
	Base    Side    `json:"base"`
	Head    Side    `json:"head"`
	Notes   []Note  `json:"notes"`
	Summary Summary `json:"summary"`
	// Clusters is how many clusters the two sides have, or 0 if that is not known.
	Clusters  int        `json:"clusters,omitempty"`
	Causes    []Cause    `json:"causes"`
	Held      []Hold     `json:"held"`
	Instances []Instance `json:"instances"`
	// Risks and Changes start with the gravest.
	Risks   []Risk   `json:"risks"`
	Changes []Change `json:"changes"`
	Folded  []Fold   `json:"folded"`
}

// OnlyFolded counts the changed objects in which every changed field is folded.
func (r *Report) OnlyFolded() int {
	shown := map[Place]bool{}
	for _, change := range r.Changes {
		for _, place := range change.Objects {
			shown[place] = true
		}
	}
	s := r.Summary
	return s.Added + s.Changed + s.Moved + s.Removed - len(shown)
}

// HasChanges reports whether any object differs, if only by noise.
func (r *Report) HasChanges() bool { return r.Summary.Counts != Counts{} }

// Side is one of the two things compared.
type Side struct {
	Name   string `json:"name"`
	Commit string `json:"commit,omitempty"`
}

// Note says why a report may be incomplete. Message is platen's own text.
// Detail can come from users, so writers must escape it.
type Note struct {
	Message string `json:"message"`
	Detail  string `json:"detail,omitempty"`
}

// Action is what happens to an object or a field.
type Action string

// Moved and Replaced happen only to objects, and Reordered only to lists.
const (
	Added   Action = "added"
	Changed Action = "changed"
	Removed Action = "removed"
	// Moved means that another Flux Kustomization applies the object now.
	Moved Action = "moved"
	// Replaced means that an object named after its content has a successor.
	Replaced  Action = "replaced"
	Reordered Action = "reordered"
)

// Counts tally objects. A replaced one counts as changed.
type Counts struct {
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Moved   int `json:"moved"`
	Removed int `json:"removed"`
}

func (c *Counts) add(action Action) {
	switch action {
	case Added:
		c.Added++
	case Moved:
		c.Moved++
	case Removed:
		c.Removed++
	default:
		c.Changed++
	}
}

// Summary tallies all objects.
type Summary struct {
	Counts
	Unchanged int `json:"unchanged"`
}

// Instance tallies an instance that has changes.
type Instance struct {
	Address string `json:"address"`
	Counts
	Risks []RiskKind `json:"risks"`
}

// FluxStage is the Stage of an instance's own Flux Kustomizations.
const FluxStage = "flux"

// Place names an object and says where it is.
type Place struct {
	Cluster    string `json:"cluster"`
	Instance   string `json:"instance"`
	Stage      string `json:"stage"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// FromInstance and FromStage are set for an object that moved.
	FromInstance string `json:"fromInstance,omitempty"`
	FromStage    string `json:"fromStage,omitempty"`
}

// RiskKind is a sort of consequence.
type RiskKind string

// The kinds of risk.
const (
	RiskDelete        RiskKind = "delete"
	RiskHelmRelease   RiskKind = "helm-release"
	RiskRecreate      RiskKind = "recreate"
	RiskImmutable     RiskKind = "immutable"
	RiskRefused       RiskKind = "refused"
	RiskCRDVersion    RiskKind = "crd-version"
	RiskServerWarning RiskKind = "server-warning"
	RiskScale         RiskKind = "scale"
	RiskExposure      RiskKind = "exposure"
	RiskRBAC          RiskKind = "rbac"
	RiskPrivilege     RiskKind = "privilege"
	RiskKeep          RiskKind = "keep"
	RiskImage         RiskKind = "image"
	RiskRestart       RiskKind = "restart"
)

// RiskKinds returns every kind, the gravest first.
func RiskKinds() []RiskKind {
	return []RiskKind{
		RiskDelete, RiskHelmRelease, RiskRecreate, RiskImmutable, RiskRefused, RiskCRDVersion,
		RiskServerWarning, RiskScale, RiskExposure, RiskRBAC, RiskPrivilege,
		RiskKeep, RiskImage, RiskRestart,
	}
}

// Severity says how grave a kind of risk is.
type Severity string

// Danger means that something is lost or stuck. Warning means that someone gains
// access, or that Pods may stop. A Notice is only information.
const (
	Danger  Severity = "danger"
	Warning Severity = "warning"
	Notice  Severity = "notice"
)

// Severity returns the severity of all risks of the kind.
func (k RiskKind) Severity() Severity {
	switch k {
	case RiskServerWarning, RiskScale, RiskExposure, RiskRBAC, RiskPrivilege:
		return Warning
	case RiskKeep, RiskImage, RiskRestart:
		return Notice
	}
	return Danger
}

// Risk is one consequence for one or more objects. Message and Hint are
// platen's own text. Details continue the message, and come from manifests.
type Risk struct {
	Kind     RiskKind `json:"kind"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Details  []string `json:"details"`
	Hint     string   `json:"hint,omitempty"`
	Objects  []Place  `json:"objects"`
	// HoldsData says that the objects are deleted and may take data with them.
	// Writers name every one of them.
	HoldsData bool `json:"holdsData,omitempty"`
}

// Change is one difference that one or more objects have in common. An object
// with further differences appears in another Change too. Where the objects
// differ only in the names of their clusters or projects, the fields hold
// ClusterName or ProjectName instead. Risks lists every kind of risk of the objects.
type Change struct {
	Action  Action     `json:"action"`
	Objects []Place    `json:"objects"`
	Risks   []RiskKind `json:"risks"`
	Fields  []Field    `json:"fields"`
}

// Placeholders within a Field, for a cluster's name, a project's name and a secret.
const (
	ClusterName = "‹cluster›"
	ProjectName = "‹project›"
	Masked      = "(masked)"
)

// Field is a difference at one path, or with an empty path a whole object.
type Field struct {
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Before and After hold values that fit one line, as YAML. Lines hold all others.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Lines  []Line `json:"lines,omitempty"`
	// Summary stands in for folded differences below the path.
	Summary string `json:"summary,omitempty"`

	// Inline is an added or removed value on one line, if it fits.
	Inline string `json:"-"`
	// Times is set by Brief, to the number of places at which this change repeats.
	Times int `json:"-"`
	// at is Path, step by step.
	at path
	// shortSummary is Summary with fewer names.
	shortSummary string
	// isFlatList is set for a list that holds only scalars.
	isFlatList bool
	// lostRights are what a role no longer allows, if the field holds its rules.
	lostRights []string
}

// Op says what a Line is.
type Op string

// A line is on one side, on both, or a remark such as a count of lines left out.
const (
	Minus   Op = "-"
	Plus    Op = "+"
	Context Op = " "
	Remark  Op = "@"
)

// Line is a line of a text, or of a value as YAML.
type Line struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
}

// FoldKind is a sort of noise.
type FoldKind string

// The kinds of noise.
const (
	FoldLabels    FoldKind = "version-labels"
	FoldChecksums FoldKind = "checksums"
	FoldOrder     FoldKind = "order"
	FoldSOPS      FoldKind = "sops"
	FoldSchemas   FoldKind = "crd-schemas"
	FoldRemoved   FoldKind = "removed-objects"
)

// Fold counts the changed fields of one kind that Changes leave out.
type Fold struct {
	Kind    FoldKind `json:"kind"`
	Fields  int      `json:"fields"`
	Objects int      `json:"objects"`
	// Details are the distinct changes of version labels, the commonest first.
	Details []string `json:"details"`
}
