package admission

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/manifest"
)

// claim is a PersistentVolumeClaim: a rendered one, or one that a workload would make.
type claim struct {
	owner *cross.Object
	// path leads from the owner to the claim or its template.
	path     manifest.Path
	requests corev1.ResourceList
	// class is "" if the claim names no StorageClass.
	class  string
	copies copies
}

func newClaim(owner *cross.Object, path manifest.Path, metadata metav1.ObjectMeta, spec corev1.PersistentVolumeClaimSpec, count copies) claim {
	class, hasAnnotation := metadata.Annotations[corev1.BetaStorageClassAnnotation]
	if !hasAnnotation && spec.StorageClassName != nil {
		class = *spec.StorageClassName
	}
	return claim{owner: owner, path: path, requests: spec.Resources.Requests, class: class, copies: count}
}

// sizePath leads from the owner to the size that the claim asks for.
func (c claim) sizePath() manifest.Path {
	return c.path.Key("spec").Key("resources").Key("requests").Key("storage")
}

// subject is how a message names what is refused.
func (c claim) subject() string {
	if len(c.path) == 0 {
		return "it"
	}
	return "its claims"
}

// claimsIn returns the claims of a namespace whose pods are known.
func claimsIn(ns *namespace) []claim {
	if ns.policies.mayMutate(coreKind("PersistentVolumeClaim")) {
		return nil
	}
	var claims []claim
	// A StatefulSet takes over a claim that is named TEMPLATE-SET-ORDINAL already.
	// rendered counts the claims by their name without the ordinal.
	rendered := map[string]int64{}
	for _, o := range ns.ofKind("PersistentVolumeClaim") {
		rendered[strings.TrimRight(o.ID.Name, "0123456789")]++
		if typed := decode[corev1.PersistentVolumeClaim](applied(o)); typed != nil {
			claims = append(claims, newClaim(o, nil, typed.ObjectMeta, typed.Spec, copies{lasting: 1}))
		}
	}
	for _, p := range ns.pods {
		for i, template := range p.claimTemplates {
			count := p.copies
			takenOver := rendered[template.Name+"-"+p.owner.ID.Name+"-"]
			if takenOver > 0 && takenOver >= count.lasting {
				continue
			}
			count.lasting -= takenOver
			path := manifest.Keys("spec", "volumeClaimTemplates").Index(i)
			claims = append(claims, newClaim(p.owner, path, template.ObjectMeta, template.Spec, count))
		}
		for i, volume := range p.Spec.Volumes {
			if volume.Ephemeral == nil || volume.Ephemeral.VolumeClaimTemplate == nil {
				continue
			}
			template := volume.Ephemeral.VolumeClaimTemplate
			path := p.template.SpecPath().Key("volumes").Index(i).Key("ephemeral").Key("volumeClaimTemplate")
			claims = append(claims, newClaim(p.owner, path, template.ObjectMeta, template.Spec, p.copies))
		}
	}
	return claims
}
