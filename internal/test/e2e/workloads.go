//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"platen.dev/platen/internal/manifest"
)

// holdLabel keeps a Deployment or Job from becoming ready until the label has the value "over".
const holdLabel = "e2e/hold"

// endsLabel holds the phase in which a Pod ends, Succeeded or Failed. A Pod without it stays pending.
const endsLabel = "e2e/ends"

// simulateWorkloads writes the status that nodes and controllers would bring about.
func (c *Cluster) simulateWorkloads() {
	var running sync.WaitGroup
	for resource, status := range map[schema.GroupVersionResource]func(*unstructured.Unstructured) string{
		{Group: "apps", Version: "v1", Resource: "deployments"}: availableStatus,
		{Group: "batch", Version: "v1", Resource: "jobs"}:       completeStatus,
		{Version: "v1", Resource: "pods"}:                       endedStatus,
	} {
		running.Go(func() {
			for ctx := c.t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				c.writeStatuses(ctx, resource, status)
			}
		})
	}
	c.t.Cleanup(running.Wait)
}

func (c *Cluster) writeStatuses(ctx context.Context, resource schema.GroupVersionResource, status func(*unstructured.Unstructured) string) {
	watcher, err := c.client.Resource(resource).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		o, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Deleted {
			continue
		}
		if patch := status(o); patch != "" {
			// A failure shows as a workload that never becomes ready.
			_, _ = c.client.Resource(resource).Namespace(o.GetNamespace()).
				Patch(ctx, o.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		}
	}
}

func isHeld(o *unstructured.Unstructured) bool {
	hold, hasLabel := o.GetLabels()[holdLabel]
	return hasLabel && hold != "over"
}

func availableStatus(deployment *unstructured.Unstructured) string {
	if isHeld(deployment) || manifest.Dig(deployment.Object, "status", "observedGeneration") == deployment.GetGeneration() {
		return ""
	}
	return fmt.Sprintf(`{"status": {"observedGeneration": %d,
		"replicas": %[2]v, "updatedReplicas": %[2]v, "readyReplicas": %[2]v, "availableReplicas": %[2]v,
		"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`,
		deployment.GetGeneration(), manifest.Dig(deployment.Object, "spec", "replicas"))
}

func completeStatus(job *unstructured.Unstructured) string {
	if isHeld(job) || manifest.Dig(job.Object, "status", "completionTime") != nil {
		return ""
	}
	return fmt.Sprintf(`{"status": {"succeeded": 1, "startTime": %[1]q, "completionTime": %[1]q,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`,
		time.Now().UTC().Format(time.RFC3339))
}

func endedStatus(pod *unstructured.Unstructured) string {
	phase := pod.GetLabels()[endsLabel]
	if phase == "" || manifest.Dig(pod.Object, "status", "phase") == phase {
		return ""
	}
	return fmt.Sprintf(`{"status": {"phase": %q}}`, phase)
}
