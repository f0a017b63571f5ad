package cli

import (
	"context"
	"path"
	"slices"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/render"
	"platen.dev/platen/internal/spec"
)

// keepReleasesVendored adjusts changes that were decided for the work tree alone. The
// vendor folder then also holds what each current and previous release needs. The
// result is the number of archives that it holds for releases alone.
func keepReleasesVendored(ctx context.Context, workspace *render.Workspace, changes *charts.Changes) (int, diag.List) {
	isArchive := func(name string) bool { return path.Ext(name) == ".tgz" }
	added := 0
	surplus := len(changes.Remove)
	groups, problems := workspace.AllHeld()
	for _, group := range groups {
		held := *workspace.Of(group[0])
		held.Platform = &spec.Platform{Clusters: []*spec.Cluster{{Written: group}}}
		uses, more := platformUses(ctx, &held)
		problems.Add(more...)
		_, own, more := held.Charts.Vendor(ctx, uses)
		problems.Add(more...)
		// The release's own changes would remove every archive that it does not need.
		isNeeded := func(name string) bool { return isArchive(name) && !slices.Contains(own.Remove, name) }
		changes.Remove = slices.DeleteFunc(changes.Remove, isNeeded)
		for _, file := range own.Write {
			isWritten := slices.ContainsFunc(changes.Write, func(other charts.File) bool { return other.Name == file.Name })
			if path.Dir(file.Name) == charts.VendorDir && !isWritten {
				changes.Write = slices.Insert(changes.Write, 0, file)
				if isArchive(file.Name) {
					added++
				}
			}
		}
	}
	return added + surplus - len(changes.Remove), problems
}
