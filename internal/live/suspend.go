package live

import (
	"context"
	"slices"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// Suspend makes Flux leave all stages of an instance alone. It reports false if
// that was so already.
func (f *Flux) Suspend(ctx context.Context, address spec.Address) (changed bool, err error) {
	for _, k := range f.stages[address] {
		if k.Spec.Suspend {
			continue
		}
		if err := f.change(ctx, k.reference(), true, "spec", "suspend"); err != nil {
			return changed, err
		}
		changed = true
	}
	return changed, nil
}

// Resume undoes Suspend. It reports false if no stage was suspended.
func (f *Flux) Resume(ctx context.Context, address spec.Address) (changed bool, err error) {
	for _, k := range f.stages[address] {
		if !k.Spec.Suspend {
			continue
		}
		if err := f.change(ctx, k.reference(), nil, "spec", "suspend"); err != nil {
			return changed, err
		}
		changed = true
	}
	return changed, nil
}

// IsSuspendedInGit reports whether the parent applies the instance's suspension,
// and so would undo a Resume.
func (f *Flux) IsSuspendedInGit(address spec.Address) bool {
	return slices.ContainsFunc(f.stages[address], func(k *kustomization) bool {
		applied, _ := splitFields(k.ManagedFields, isFluxApply)
		return k.Spec.Suspend && manifest.Dig(applied, "f:spec", "f:suspend") != nil
	})
}

// Dependents returns the other running instances that wait for one of these,
// however indirectly, in order.
func (f *Flux) Dependents(addresses []spec.Address) []spec.Address {
	waiting := map[reference][]*kustomization{}
	for _, k := range f.all {
		for _, named := range k.Spec.DependsOn {
			waiting[k.resolve(named)] = append(waiting[k.resolve(named)], k)
		}
	}
	queue := f.stagesOf(addresses)
	seen := map[*kustomization]bool{}
	for _, k := range queue {
		seen[k] = true
	}
	var dependents []spec.Address
	for len(queue) > 0 {
		dependency := queue[0]
		queue = queue[1:]
		for _, k := range waiting[dependency.reference()] {
			if seen[k] || !k.isStage() || k.Spec.Suspend {
				continue
			}
			seen[k] = true
			queue = append(queue, k)
			dependents = append(dependents, k.place.Address)
		}
	}
	slices.SortFunc(dependents, spec.Address.Compare)
	return slices.Compact(dependents)
}
