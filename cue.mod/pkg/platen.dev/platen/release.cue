package platen

// #Release is a Helm chart with its values.
#Release: {
	// The chart.
	chart!: #Chart
	// The release name. Default: the key under helm.
	release?: string
	// Values files, merged in order by Helm's rules.
	valuesFiles?: [...string]
	// Values on top of those files. null removes a default.
	values?: {...}
	// What becomes of install and upgrade hooks: stages of their own, the main
	// stage, or nothing. Default: "ordered".
	hooks?: "ordered" | "inline" | "none"
	// Whether to render the chart's crds/ folders. Default: true.
	crds?: bool
	// Whether to skip the values.schema.json of the chart and its subcharts.
	// Default: false.
	skipSchema?: bool
	// Values to accept, with all below them, although the chart does not know
	// them or has a default of another shape: paths such as "image.flavour", or
	// "*" for all. The chart's own schema still applies.
	uncheckedValues?: [...string]
	// Whether to accept without a warning that the chart's lookup calls find
	// nothing. Default: false.
	allowLookup?: bool
}
