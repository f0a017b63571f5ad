// Package references refuses a setting of the catalogue's components that names
// what the platform does not have. It is not a component: one sees only its own
// settings, so platform/references.cue applies this to those of all projects.
package references

import (
	"list"
	"strings"
)

// #Check holds an error for each such setting, by project and instance. What a
// project has on one cluster counts for all of them.
#Check: {
	#projects: _
	#clusters: _

	// Pods and claims that are no instance or volume of the platform, as NAMESPACE/NAME.
	#elsewhere: [...string]

	// A project's own settings, and then its overrides for each cluster.
	_layers: {
		for name, project in #projects {
			(name): [project, if project.clusters != _|_ for overrides in project.clusters {overrides}]
		}
	}

	// Each project's namespaces.
	_homes: {
		for name, all in _layers {
			(name): [if all[0].namespace == _|_ {name}, for layer in all if layer.namespace != _|_ {layer.namespace}]
		}
	}
	_isProject: {for homes in _homes for home in homes {(home): true}}

	// Whatever may have Pods, as NAMESPACE/NAME. The body of each loop must be one
	// plain field: a `for` or `if` in there takes CUE a time that grows with the
	// cube of the instances.
	_exists: {
		for name, all in _layers for layer in all if layer.components != _|_
		for instance, _ in layer.components for home in _homes[name] {
			"\(home)/\(instance)": true
		}
		for all in _layers for layer in all if layer.components != _|_
		for instance, settings in layer.components if settings.namespace != _|_ {
			"\(settings.namespace)/\(instance)": true
		}
		for cluster in #clusters if cluster.components != _|_
		for instance, settings in cluster.components {
			"\([if settings.namespace != _|_ {settings.namespace}, instance][0])/\(instance)": true
		}
		for name in #elsewhere {(name): true}
	}

	// A setting of the wrong type is left to its component. Each error comes with
	// a conflict in the setting itself, which leads to its line.
	for name, all in _layers {
		(name): {
			let home = _homes[name][0]

			// A project with a component of its own has other settings.
			let isUsual = len([for layer in all if layer.path != _|_ if layer.path !~ "^(\\./)?components/project$" {1}]) == 0

			// An instance in a namespace of its own has none of the project's names.
			for layer in all if layer.components != _|_ for instance, settings in layer.components
			if settings.namespace == _|_ && all[0].components[instance].namespace == _|_ {
				(instance): {
					let folder = [
						if settings.path != _|_ {settings.path},
						if all[0].components[instance].path != _|_ {all[0].components[instance].path},
						"components/\(instance)",
					][0]
					let kind = strings.TrimPrefix("\(folder)", "./")
					let config = settings.config

					if kind == "components/app" if config.callers[0] != _|_ for other in config.callers
					let full = [if strings.Contains("\(other)", "/") {other}, "\(home)/\(other)"][0]
					if _exists[full] == _|_ {
						callers: "\(other)": other & !=other | error("the platform has no instance \(full)")
					}
					if kind == "components/smtp" if config.senders[0] != _|_
					for other in config.senders if _exists["\(home)/\(other)"] == _|_ {
						senders: "\(other)": other & !=other | error("the platform has no instance \(home)/\(other)")
					}
					if kind == "components/kafka" if (config.users & {...}) != _|_
					for other, user in config.users if _exists["\(home)/\(other)"] == _|_ {
						let topic = [for topics in user for first in topics {first}, other][0]
						users: (other): topic & !=topic | error("the platform has no instance \(home)/\(other)")
					}

					if kind == "components/app" || kind == "components/job" || kind == "components/devbox" {
						if config.egress != _|_ if (config.egress & {...}) != _|_
						for key, rule in config.egress if _isProject[rule.namespace] != _|_ {
							egress: (key): rule.namespace & !=rule.namespace | error("\(rule.namespace) is a project, where each app's callers decide who may connect")
						}
						if config.role != _|_ if config.role == true if isUsual
						if len([for other in all if other.config.role != _|_ {1}]) == 0 {
							role: config.role & !=config.role | error("the project has no role")
						}
						if config.volumes != _|_ if isUsual if (config.volumes & {...}) != _|_
						for key, mount in config.volumes if !list.Contains(#elsewhere, "\(home)/\(key)") {
							let found = [for other in all if other.config.volumes[key] != _|_ {other.config.volumes[key]}]
							if len(found) == 0 {
								volumes: (key): mount.path & !=mount.path | error("the project has no volume \(key)")
							}
							if mount.shared != _|_ if mount.shared == true && len(found) > 0 if len([
								for volume in found for driver in ["smb", "s3", "fsx"] if volume[driver] != _|_ {1},
								for volume in found if volume.shared != _|_ if volume.shared == true {1},
							]) == 0 {
								volumes: (key): mount.shared & !=mount.shared | error("the project's volume \(key) is not shared")
							}
						}
					}
				}
			}
		}
	}
}
