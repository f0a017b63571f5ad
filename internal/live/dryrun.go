package live

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/flux"
	"platen.dev/platen/internal/manifest"
)

const (
	ownerName      = kustomizeGroup + "/name"
	ownerNamespace = kustomizeGroup + "/namespace"
)

func ownerOf(fields map[string]any) reference {
	o := manifest.Object{Fields: fields}
	return reference{Namespace: o.Label(ownerNamespace), Name: o.Label(ownerName)}
}

// compare fills in the live and the wanted form of a rendered object.
func (p *preview) compare(ctx context.Context, it *item) error {
	served, err := p.anyResource(ctx, it.id.GroupKind, it.version)
	if err == nil {
		it.live, err = p.object(ctx, served.path(it.id.Namespace, it.id.Name))
	}
	if err != nil && !errors.Is(err, errNotServed) {
		return p.requestError(err, "read "+it.id.String())
	}
	isCreatedOnce := flux.Directs(it.Fields, "ssa", "IfNotPresent")
	isAlreadyCreated := isCreatedOnce && it.live != nil
	switch {
	case flux.IsSkipped(it.Fields) || flux.IsSkipped(it.live) || isAlreadyCreated:
		it.wanted = it.live
	case it.settings.substitutes(it.Fields):
		it.problems.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, "objects in which flux.postBuild substitutes variables are not compared"))
		it.setWanted(it.live)
	case it.live == nil && it.HasSOPS():
		it.wanted = it.Fields
	case err != nil || !strings.HasSuffix(served.api, "/"+it.version):
		p.compareUnserved(it)
	default:
		return p.dryRun(ctx, it, served.path(it.id.Namespace, it.id.Name))
	}
	return nil
}

// setWanted records the outcome of an update. A new object's outcome is its rendered form.
func (it *item) setWanted(wanted map[string]any) {
	it.wanted = wanted
	if it.live == nil {
		it.wanted = it.Fields
	}
}

// compareWithoutServer stands in for a dry run. It compares only the rendered
// fields, since the live object's other fields may be defaults.
func (it *item) compareWithoutServer(applied map[string]any) {
	it.setWanted(applied)
	if it.live != nil {
		live, _ := trimmedTo(it.live, applied).(map[string]any)
		it.live, it.wanted = it.settings.withoutIgnored(live, applied)
	}
}

// compareUnserved handles an object whose kind or version the server does not
// serve. That is an error unless its CRD, or Flux itself, is still to be installed.
func (p *preview) compareUnserved(it *item) {
	it.compareWithoutServer(it.applied())
	kind := it.id.GroupKind
	getsNewCRD := p.kinds[kind] && it.live == nil
	awaitsFlux := !p.isInstalled && kind == kustomizationKind()
	if p.redefined[kind] || getsNewCRD || awaitsFlux {
		return
	}
	why := "the cluster does not serve " + it.Kind() + " in " + it.APIVersion()
	it.refuse(failure(code.ServerRefusal, "Flux would fail: %s", why).WithHint("install or render its CRD"), why)
}

// applied returns the object as Flux sends it.
func (it *item) applied() map[string]any {
	fields := it.Fields
	if it.HasSOPS() {
		fields = withLiveSecrets(it.Object, it.live)
		it.problems.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, "values that SOPS encrypts are not compared"))
	}
	o := &unstructured.Unstructured{Object: manifest.Clone(fields)}
	// The error means that the object does not fit its Go type. Flux ignores it too.
	_ = normalize.Unstructured(o)
	utils.RemoveCABundleFromCRD(o)
	owner := it.owner
	if owner == (reference{}) {
		owner = ownerOf(it.live)
	}
	fields = manifest.Merge(o.Object, map[string]any{"metadata": it.settings.commonMetadata()})
	ownerLabels := map[string]any{ownerName: owner.Name, ownerNamespace: owner.Namespace}
	return manifest.Merge(fields, map[string]any{"metadata": map[string]any{"labels": ownerLabels}})
}

func (p *preview) dryRun(ctx context.Context, it *item, path string) error {
	applied := it.applied()
	body, err := json.Marshal(applied)
	if err != nil {
		return err
	}
	outcome, warnings, err := p.tryPatch(ctx, path, types.ApplyPatchType, body)
	it.warnings = warnings
	if len(warnings) > 0 && (it.IsSecret() || it.HasSOPS()) {
		it.warnings = []string{"its words are left out, since they may quote a secret"}
	}
	refusal, isRefused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case isRefused && !isDenied(err) && !apierrors.IsUnauthorized(err):
		it.compareWithoutServer(applied)
		p.judgeRefusal(it, refusal)
	case err != nil:
		return p.requestError(err, "patch "+it.id.String()+", which a dry run needs")
	case it.live == nil:
		it.wanted = it.Fields
	default:
		managed := (&unstructured.Unstructured{Object: outcome}).GetManagedFields()
		outcome = p.undoManualChanges(ctx, it, path, outcome, managed)
		outcome = p.withoutHelmsFields(ctx, it, path, outcome, managed)
		it.live, it.wanted = it.settings.withoutIgnored(withoutDryRunNoise(it.live), withoutDryRunNoise(outcome))
	}
	return nil
}

// tryPatch returns what a patch by Flux would make of an object, and the server's
// warnings. It changes nothing.
func (c *Client) tryPatch(ctx context.Context, path string, kind types.PatchType, body []byte) (outcome map[string]any, warnings []string, err error) {
	request := c.rest.Patch(kind).AbsPath(path).Param("dryRun", "All").Param("fieldManager", fluxManager).Body(body)
	if kind == types.ApplyPatchType {
		request = request.Param("force", "true")
	}
	result := request.Do(ctx)
	for _, warning := range result.Warnings() {
		warnings = append(warnings, shortLine(warning.Text))
	}
	err = decodeResult(result, &outcome)
	return outcome, warnings, err
}

// undoManualChanges removes the fields that only kubectl has set. Flux does that
// by rewriting managedFields before it applies, which no single dry run can show.
func (p *preview) undoManualChanges(ctx context.Context, it *item, path string, outcome map[string]any, managed []metav1.ManagedFieldsEntry) map[string]any {
	manual, others := splitFields(managed, isManualChange)
	if len(manual) == 0 || flux.Directs(it.Fields, "ssa", "Merge") || flux.Directs(it.live, "ssa", "Merge") {
		return outcome
	}
	undone, _ := withoutFields(outcome, manual, others).(map[string]any)
	return p.withDefaults(ctx, it, path, undone)
}

// withDefaults returns a form of the live object from which fields were removed. Some of
// those fields have defaults, which only the server can put back.
func (p *preview) withDefaults(ctx context.Context, it *item, path string, undone map[string]any) map[string]any {
	from, _ := json.Marshal(comparedFields(it.live))
	to, _ := json.Marshal(comparedFields(undone))
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return undone
	}
	defaulted, _, err := p.tryPatch(ctx, path, types.MergePatchType, patch)
	if err != nil {
		return undone
	}
	return defaulted
}

// withoutDryRunNoise removes the differences that only a dry run makes, as Flux does.
func withoutDryRunNoise(fields map[string]any) map[string]any {
	o := &unstructured.Unstructured{Object: fields}
	_ = normalize.DryRunUnstructured(o)
	return o.Object
}

// judgeRefusal reports a refusal, unless Flux would get past it.
func (p *preview) judgeRefusal(it *item, refusal *apierrors.StatusError) {
	details := refusal.ErrStatus.Details
	isForced := it.settings.force() || flux.Directs(it.Fields, "force", "enabled") || flux.Directs(it.live, "force", "enabled")
	switch {
	case p.redefined[it.id.GroupKind]:
		it.problems.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, "the server cannot judge a %s until its CRD has changed, so removed fields do not show", it.Kind()))
	case apierrors.IsNotFound(refusal) && details != nil && details.Kind == "namespaces":
		if !p.namespaces[details.Name] {
			why := "the namespace " + details.Name + " is neither in the cluster nor rendered"
			it.refuse(failure(code.ServerRefusal, "Flux would fail: %s", why), why)
		}
	// Flux has other rights than the user, and may first create what an object refers to.
	case apierrors.IsNotFound(refusal), apierrors.IsForbidden(refusal) && containsAny(refusal.Error(), "not found", "was found", "attempting to grant"):
		it.problems.Add(diag.Warnf(code.IncompleteDiff, diag.Position{}, "the server cannot judge %s now: %s", it.id, reason(it.Object, refusal)))
	case it.live != nil && isForced && (apierrors.IsInvalid(refusal) || apierrors.IsConflict(refusal)):
		it.problems.Add(diag.Warnf(code.ServerRefusal, diag.Position{}, "Flux would delete %s and create it anew: %s", it.id, reason(it.Object, refusal)))
	default:
		why := reason(it.Object, refusal)
		it.refuse(failure(code.ServerRefusal, "Flux would fail: the server refuses %s: %s", it.id, why), why)
	}
}

// reason says why the server refuses an object. Its own words may quote any
// value, so of a Secret only the fields are named.
func reason(o *manifest.Object, refusal *apierrors.StatusError) string {
	status := refusal.ErrStatus
	isSecret := o.IsSecret() || o.HasSOPS()
	var causes []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			switch {
			case cause.Field == "":
			case strings.Contains(cause.Message, "field is immutable"):
				causes = append(causes, cause.Field+" is immutable")
			case isSecret:
				causes = append(causes, cause.Field+" is not valid")
			default:
				causes = append(causes, cause.Field+": "+cause.Message)
			}
		}
	}
	switch {
	case len(causes) > 0:
		return shortLine(strings.Join(slices.Compact(causes), "; "))
	case isSecret:
		return "its reason is left out, since it may quote a secret"
	}
	return shortLine(status.Message)
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
