//go:build e2e

package e2e

import (
	"fmt"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
)

// These script commands watch what Flux and Kubernetes' own controllers do to each other.

// controllers is `controllers NAME...`, which starts those of kube-controller-manager.
func (w *world) controllers(_ *testscript.TestScript, _ bool, args []string) {
	w.cluster.StartControllers(args...)
}

// becomes is `becomes OBJECT FIELD VALUE`, which waits until the live field has that value.
func (w *world) becomes(ts *testscript.TestScript, _ bool, args []string) {
	path, err := manifest.ParsePath(args[1])
	ts.Check(err)
	ts.Check(w.cluster.poll(func() error {
		o, err := w.cluster.get(args[0])
		if err != nil {
			return err
		}
		if o == nil {
			return fmt.Errorf("there is no %s", args[0])
		}
		if value, _ := path.Get(o.Fields); fmt.Sprint(value) != args[2] {
			return fmt.Errorf("the value is %v", value)
		}
		return nil
	}))
}

// gone is `gone OBJECT`, which waits until the object is deleted.
func (w *world) gone(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(w.cluster.poll(func() error {
		o, err := w.cluster.get(args[0])
		if o != nil {
			return fmt.Errorf("%s is still there", args[0])
		}
		return err
	}))
}

// event is `event PATTERN`, which waits for an Event whose message matches.
func (w *world) event(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	events, err := w.cluster.resource("Event", metav1.NamespaceAll)
	ts.Check(err)
	ts.Check(w.cluster.poll(func() error {
		list, err := events.List(w.cluster.t.Context(), metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, event := range list.Items {
			if pattern.MatchString(manifest.TextAt(event.Object, "message")) {
				return nil
			}
		}
		return fmt.Errorf("none of %d events matches", len(list.Items))
	}))
}

// rewrites is `rewrites SELECTOR OBJECT...`, which has Flux reconcile an unchanged
// commit, and wants that to change each of the objects.
func (w *world) rewrites(ts *testscript.TestScript, neg bool, args []string) {
	before := map[string]string{}
	for _, reference := range args[1:] {
		before[reference] = w.version(ts, reference)
	}
	ts.Check(ts.Exec("platen", "reconcile", args[0]))
	for reference, was := range before {
		if is := w.version(ts, reference); (is != was) == neg {
			ts.Fatalf("the version of %s was %s and is %s", reference, was, is)
		}
	}
}

// version returns a text that changes with a live object, but not with its status.
func (w *world) version(ts *testscript.TestScript, reference string) string {
	o, err := w.cluster.get(reference)
	ts.Check(err)
	if o == nil {
		ts.Fatalf("there is no %s", reference)
	}
	if generation := manifest.Dig(o.Fields, "metadata", "generation"); generation != nil {
		return fmt.Sprint(generation)
	}
	return o.Text("metadata", "resourceVersion")
}
