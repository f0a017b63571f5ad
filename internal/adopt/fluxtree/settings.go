package fluxtree

import (
	"slices"

	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

// groupSettings returns the flux settings of the instance that has a group's kept objects.
func (p *planner) groupSettings(g *group, kept []*applied) map[string]any {
	given := manifest.MapAt(g.Fields, "spec")
	settings := pick(given, "interval", "retryInterval", "timeout", "serviceAccountName", "healthCheckExprs", "ignore", "commonMetadata")
	if given["force"] == true {
		settings["force"] = true
	}
	if given["prune"] == false {
		settings["prune"] = false
	}
	if given["deletionPolicy"] == "Orphan" {
		settings["deletionPolicy"] = "Orphan"
	}
	if checks := p.itemsThatStay(g.Object, "healthChecks"); !g.spec.Wait && len(checks) > 0 {
		settings["healthChecks"] = checks
	} else if !g.spec.Wait {
		settings["wait"] = false
	}
	if given["decryption"] != nil && slices.ContainsFunc(kept, func(o *applied) bool { return o.HasSOPS() }) {
		settings["decryption"] = given["decryption"]
	}
	p.keepNamespace(settings, g.Namespace())
	return settings
}

// releaseSettings returns the flux settings of a release's instance.
func (p *planner) releaseSettings(r *release) map[string]any {
	ofGroup := pick(manifest.MapAt(r.group.Fields, "spec"), "interval", "retryInterval")
	settings := manifest.Merge(ofGroup, pick(manifest.MapAt(r.Fields, "spec"), "timeout", "serviceAccountName", "commonMetadata", "healthCheckExprs"))
	if ignored := manifest.ListAt(r.Fields, "spec", "driftDetection", "ignore"); len(ignored) > 0 {
		settings["ignore"] = ignored
	}
	// Taking such a HelmRelease out of git has not uninstalled it.
	isKept := manifest.Dig(r.group.Fields, "spec", "prune") == false || flux.Directs(r.Fields, "prune", "disabled")
	if isKept {
		settings["deletionPolicy"] = "Orphan"
	}
	if r.spec.Upgrade.DisableWait {
		settings["wait"] = false
	}
	p.keepNamespace(settings, r.Namespace())
	// Where Kustomizations must name an account, the release's must too.
	if r.spec.ServiceAccountName == "" && r.group.spec.ServiceAccountName != "" {
		settings["serviceAccountName"] = r.group.spec.ServiceAccountName
		p.keepNamespace(settings, r.group.Namespace())
	}
	return settings
}

// keepNamespace leaves an instance's Kustomizations in a namespace from which they need an account
// or a key. All others go beside the root, because a new cluster has no other namespace at first.
func (p *planner) keepNamespace(settings map[string]any, namespace string) {
	needsIt := settings["serviceAccountName"] != nil || settings["decryption"] != nil
	if needsIt && namespace != p.root.Namespace() {
		settings["namespace"] = namespace
	}
}

func pick(fields map[string]any, keys ...string) map[string]any {
	picked := map[string]any{}
	for _, key := range keys {
		if value := fields[key]; value != nil && value != "" {
			picked[key] = value
		}
	}
	return picked
}

// shareSettings moves to the cluster what most instances agree on.
func (p *planner) shareSettings() {
	shared := map[string]any{}
	if p.root.Namespace() != fluxSystem {
		shared["namespace"] = p.root.Namespace()
	}
	if p.ownSource.Name != fluxSystem {
		shared = manifest.With(shared, p.ownSource.Name, "sourceRef", "name")
	}
	if p.ownSource.Namespace != p.root.Namespace() {
		shared = manifest.With(shared, p.ownSource.Namespace, "sourceRef", "namespace")
	}
	for field, platenDefault := range map[string]string{"interval": "10m", "retryInterval": "1m", "timeout": "5m", "serviceAccountName": ""} {
		var values []string
		for _, unit := range p.result.Units {
			values = append(values, manifest.TextAt(unit.Flux, field))
		}
		// An instance that has no such setting must not get one, and an account belongs to its namespace.
		isElsewhere := func(unit *plan.Unit) bool { return unit.Flux["namespace"] != nil }
		common := mostCommon(values)
		if slices.Contains(values, "") || field == "serviceAccountName" && slices.ContainsFunc(p.result.Units, isElsewhere) {
			common = platenDefault
		}
		if common != platenDefault && common != "" {
			shared[field] = common
		}
		for _, unit := range p.result.Units {
			if unit.Flux[field] == common {
				delete(unit.Flux, field)
			}
		}
	}
	p.result.Flux = shared
}
