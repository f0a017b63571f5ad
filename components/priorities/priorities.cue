// Package priorities holds the cluster's PriorityClasses, as plain YAML.
package priorities

files: ["*.yaml"]
