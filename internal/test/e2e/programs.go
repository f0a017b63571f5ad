//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const installHint = "install etcd, kube-apiserver and kube-controller-manager, and put them on PATH; with conda-forge:\n" +
	"  micromamba create -y -p DIR -c conda-forge etcd kubernetes-server"

// program finds a program that Go cannot build.
func program(t testing.TB, name, hint string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("the end-to-end tests need %s: %s", name, hint)
	}
	return path
}

// controller is one of Flux's controllers.
type controller struct {
	binary string
	// crds is a pattern of the files with its definitions.
	crds string
}

// built holds what all tests share, and is built for the first that asks.
var built = struct {
	platen                  func() (string, error)
	source, kustomize, helm func() (controller, error)
}{
	platen:    sync.OnceValues(buildPlaten),
	source:    sync.OnceValues(func() (controller, error) { return buildController("source-controller") }),
	kustomize: sync.OnceValues(func() (controller, error) { return buildController("kustomize-controller") }),
	helm:      sync.OnceValues(func() (controller, error) { return buildController("helm-controller") }),
}

// Platen returns the path of a binary built from this checkout.
func Platen(t testing.TB) string {
	t.Helper()
	path, err := built.platen()
	check(t, err)
	return path
}

func moduleRoot() (string, error) { return goCommand(".", "list", "-m", "-f", "{{.Dir}}") }

// buildPlaten writes where `make build` does, so that neither links it twice.
func buildPlaten() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, "bin", "platen")
	_, err = goCommand(root, "build", "-o", binary, "./cmd/platen")
	return binary, err
}

func buildController(name string) (controller, error) {
	root, err := moduleRoot()
	if err != nil {
		return controller{}, err
	}
	module := filepath.Join(root, "internal", "test", "e2e", "controllers")
	binary, err := goCommand(module, "tool", "-n", name)
	if err != nil {
		return controller{}, err
	}
	dir, err := goCommand(module, "list", "-m", "-f", "{{.Dir}}", "github.com/fluxcd/"+name)
	return controller{binary: binary, crds: filepath.Join(dir, "config", "crd", "bases", "*.yaml")}, err
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
