// Command gen writes the folder crds of package fluxcrd. It reads the CRDs of Flux's
// controllers from their Go modules, and keeps what a check needs.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"platen.dev/platen/internal/manifest"
)

// controllers are those of fluxcrd.Release.
func controllers() []string {
	return []string{
		"helm-controller@v1.6.3",
		"image-automation-controller@v1.2.0",
		"image-reflector-controller@v1.2.0",
		"kustomize-controller@v1.9.4",
		"notification-controller@v1.9.0",
		"source-controller@v1.9.1",
	}
}

func main() {
	for _, controller := range controllers() {
		if err := writeCRDs("github.com/fluxcd/" + controller); err != nil {
			fmt.Fprintf(os.Stderr, "gen: %s: %v\n", controller, err)
			os.Exit(1)
		}
	}
}

func writeCRDs(module string) error {
	list := exec.Command("go", "mod", "download", "-json", module)
	list.Dir = os.TempDir() // outside any module, so that no go.sum grows
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return err
	}
	bases := filepath.Join(downloaded.Dir, "config", "crd", "bases")
	entries, err := os.ReadDir(bases)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := writeCRD(filepath.Join(bases, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func writeCRD(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	objects, problems := manifest.Decode(file, data)
	if problems.HasErrors() || len(objects) != 1 {
		return fmt.Errorf("%s does not hold one object", file)
	}
	crd := objects[0]
	dropDescriptions(crd.Fields)
	data, err = json.Marshal(manifest.Without(crd.Fields, "metadata", "annotations"))
	if err != nil {
		return err
	}
	kind := crd.Defines().GroupKind
	name := strings.ToLower(kind.Group+"_"+kind.Kind) + ".json"
	return os.WriteFile(filepath.Join("crds", name), append(data, '\n'), 0o644)
}

// dropDescriptions removes the prose of a CRD. A property named description is a map, and stays.
func dropDescriptions(fields map[string]any) {
	manifest.Walk(fields, func(_ manifest.Path, value any) {
		inner := manifest.MapAt(value)
		if _, isProse := inner["description"].(string); isProse {
			delete(inner, "description")
		}
	})
}
