package helm

import (
	"fmt"
	"strconv"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

const (
	hookAnnotation   = "helm.sh/hook"
	weightAnnotation = "helm.sh/hook-weight"
)

// readHook says what becomes of a document: whether it is kept, and as which
// hook if any. Helm leaves out a hook with an event that it does not know.
func readHook(document any, mode spec.HookMode) (hook *manifest.Hook, keep bool, unknownEvent *string) {
	annotations, _ := manifest.Dig(document, "metadata", "annotations").(map[string]any)
	value, isHook := annotations[hookAnnotation]
	if !isHook || mode == spec.HooksNone {
		return nil, !isHook, nil
	}
	events, _ := value.(string)
	hook = &manifest.Hook{Inline: mode == spec.HooksInline}
	hook.Weight, _ = strconv.Atoi(fmt.Sprint(annotations[weightAnnotation]))
	for event := range strings.SplitSeq(events, ",") {
		switch event = strings.ToLower(strings.TrimSpace(event)); event {
		case "pre-install":
			hook.PreInstall = true
		case "post-install":
			hook.PostInstall = true
		case "pre-upgrade":
			hook.PreUpgrade = true
		case "post-upgrade":
			hook.PostUpgrade = true
		case "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success":
		case "test-failure":
			return nil, false, nil // a test for Helm 2
		default:
			return nil, false, &event
		}
	}
	return hook, hook.PreInstall || hook.PostInstall || hook.PreUpgrade || hook.PostUpgrade, nil
}

func hookEventHint(event string) string {
	events := []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "post-rollback", "test"}
	return diag.Suggest(event, events, "Helm leaves it out too; the events are "+strings.Join(events, ", "))
}
