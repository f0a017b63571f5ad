//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"platen.dev/platen/internal/cli"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// edits is one state of the sources. Each number stands in one place of them.
type edits struct {
	shared, template, tag, prodSize, interval int
	// hasAPI places a second instance, and hasFile gives the chart a second template.
	hasAPI, hasFile bool
}

// write puts the sources in a folder. fact describes the clusters, and is in no release.
func (e edits) write(w workdir, fact int, hasWaves bool) {
	platform := fmt.Sprintf(`package platform
clusters: [_]: {kubeVersion: "1.34", facts: zone: %d, components: [_]: {path: "components/web", namespace: "shop", flux: interval: "%dm"}}
clusters: [_]: components: web: config: tag: %d
clusters: {dev: {}, staging: {}, "prod-us": {}, "prod-eu": components: web: config: size: %d}
`, fact, 1+e.interval, e.tag, e.prodSize)
	if e.hasAPI {
		platform += "clusters: [_]: components: api: {}\n"
	}
	if hasWaves {
		platform += "promotion: waves: [\"dev\", \"staging\", \"prod\"]\nclusters: [=~\"^prod\"]: wave: \"prod\"\n"
	}
	w.write("cue.mod/module.cue", "module: \"example.com/test@v0\"\nlanguage: version: \"v0.16.0\"\n")
	w.write("platform/p.cue", platform)
	w.write("shared/s.cue", fmt.Sprintf("package shared\nnumber: %d\n", e.shared))
	w.write("components/web/c.cue", `package web
import "example.com/test/shared"
instance: _
config: {tag: *0 | int, size: *0 | int}
helm: (instance.name): {chart: path: "chart", values: line: "\(shared.number) \(config.tag) \(config.size) \(instance.cluster.facts.zone)"}
`)
	w.write("components/web/chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}\n")
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}%s'}, data: {line: '{{ .Values.line }} %d'}}\n"
	w.write("components/web/chart/templates/a.yaml", fmt.Sprintf(configMap, "", e.template))
	if e.hasFile {
		w.write("components/web/chart/templates/b.yaml", fmt.Sprintf(configMap, "-more", 0))
	} else {
		_ = os.Remove(filepath.Join(w.root, "components/web/chart/templates/b.yaml")) // It may not exist.
	}
}

// waveModel says which sources each instance must render from.
type waveModel struct {
	workdir
	cache string
	now   edits
	fact  int
	// current holds the sources of each held instance, and previous those before. Nil
	// stands for an instance that the cluster lacks.
	current, previous map[spec.Address]*edits
	// plain holds the render of each state of the sources without promotion.
	plain map[string]tree.Files
}

// TestLaterWavesChangeOnlyByPromotion makes random edits, promotions and rollbacks. After
// each, every instance must equal a render without promotion: of the work tree on the
// first wave, and else of the sources as they stood when its release left that wave.
func TestLaterWavesChangeOnlyByPromotion(t *testing.T) {
	if testing.Short() {
		t.Skip("renders after each of 120 steps")
	}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			m := &waveModel{
				workdir: workdir{T: t, root: t.TempDir()}, cache: t.TempDir(), now: edits{hasAPI: true},
				current: map[spec.Address]*edits{}, previous: map[spec.Address]*edits{}, plain: map[string]tree.Files{},
			}
			m.now.write(m.workdir, m.fact, true)
			m.platen(m.root, "promote", "--init")
			held := addressesOn("staging", "prod-eu", "prod-us")
			for _, address := range held {
				m.current[address] = new(m.now)
			}
			for range 40 {
				address := held[random.IntN(len(held))]
				switch choice := random.IntN(10); {
				case choice < 4:
					m.edit(random)
				case choice < 8:
					m.promote(address)
				default:
					m.rollBack(address)
				}
				m.check()
			}
		})
	}
}

func addressesOn(clusters ...string) (addresses []spec.Address) {
	for _, cluster := range clusters {
		addresses = append(addresses, spec.Address{Cluster: cluster, Name: "api"}, spec.Address{Cluster: cluster, Name: "web"})
	}
	return addresses
}

func (m *waveModel) platen(root string, args ...string) []byte {
	m.Helper()
	var stdout, stderr bytes.Buffer
	process := cli.Process{Args: append(args, "-C", root), Env: []string{"PLATEN_CACHE_DIR=" + m.cache}, Stdout: &stdout, Stderr: &stderr}
	if cli.Run(m.Context(), process) != 0 {
		m.Fatalf("platen %s:\n%s", strings.Join(args, " "), &stderr)
	}
	return stdout.Bytes()
}

func (m *waveModel) edit(random *rand.Rand) {
	numbers := []*int{&m.now.shared, &m.now.template, &m.now.tag, &m.now.prodSize, &m.now.interval, &m.fact}
	switch choice := random.IntN(len(numbers) + 2); choice {
	case len(numbers):
		m.now.hasAPI = !m.now.hasAPI
	case len(numbers) + 1:
		m.now.hasFile = !m.now.hasFile
	default:
		*numbers[choice]++
	}
	m.Logf("edit: %+v, fact %d", m.now, m.fact)
	m.now.write(m.workdir, m.fact, true)
}

// written returns the work tree's sources, or nil if they lack the instance.
func (m *waveModel) written(address spec.Address) *edits {
	if address.Name == "api" && !m.now.hasAPI {
		return nil
	}
	return new(m.now)
}

func (m *waveModel) promote(address spec.Address) {
	if m.written(address) == nil && m.current[address] == nil {
		return // Nothing may have this address any more.
	}
	m.Logf("promote %s", address)
	next := m.written(address)
	if staged := m.current[address.On("staging")]; address.Cluster != "staging" && staged != nil {
		next = staged
	} else if address.Cluster != "staging" && next != nil {
		next = m.current[address] // It waits for staging.
	}
	var moved []struct{ Address string }
	if err := json.Unmarshal(m.platen(m.root, "promote", address.String(), "--format", "json"), &moved); err != nil {
		m.Fatal(err)
	}
	if len(moved) > 0 {
		m.previous[address] = m.current[address]
	}
	m.current[address] = next
}

func (m *waveModel) rollBack(address spec.Address) {
	previous, hasPrevious := m.previous[address]
	if !hasPrevious {
		return
	}
	m.Logf("roll back %s", address)
	m.platen(m.root, "promote", address.String(), "--rollback")
	m.current[address] = previous
	delete(m.previous, address)
}

func (m *waveModel) check() {
	rendered := m.render(m.root)
	for _, address := range addressesOn("dev", "staging", "prod-eu", "prod-us") {
		sources := m.current[address]
		if address.Cluster == "dev" {
			sources = m.written(address)
		}
		var want tree.Files
		if sources != nil {
			want = m.renderPlain(*sources)
		}
		if diff := cmp.Diff(filesOfInstance(want, address), filesOfInstance(rendered, address)); diff != "" {
			m.Fatalf("%s is not a render of %+v:\n%s", address, sources, diff)
		}
	}
}

func (m *waveModel) render(root string) tree.Files {
	m.platen(root, "render")
	written, err := tree.Read(m.Context(), os.DirFS(root))
	if err != nil {
		m.Fatal(err)
	}
	return written.Files
}

func (m *waveModel) renderPlain(sources edits) tree.Files {
	key := fmt.Sprint(sources, m.fact)
	if m.plain[key] == nil {
		other := workdir{T: m.T, root: m.TempDir()}
		sources.write(other, m.fact, false)
		m.plain[key] = m.render(other.root)
	}
	return m.plain[key]
}

// filesOfInstance returns an instance's objects and its Kustomization.
func filesOfInstance(files tree.Files, address spec.Address) map[string]string {
	own := map[string]string{}
	for name, data := range files {
		if strings.HasPrefix(name, tree.InstanceDir(address)+"/") || name == tree.FluxFile(address, spec.Main) {
			own[name] = string(data)
		}
	}
	return own
}
