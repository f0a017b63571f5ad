package flux

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/spec"
)

// randomUnits makes a cluster without a declared cycle, in which instance i
// may hold namespace i and kind i, and uses those of others freely.
func randomUnits(r *rand.Rand) []Unit {
	units := make([]Unit, 2+r.IntN(7))
	name := func(i int) string { return fmt.Sprint("i", i) }
	kind := func(i int) manifest.GroupKind { return manifest.GroupKind{Group: "example.com", Kind: name(i)} }
	rank := r.Perm(len(units))
	for i := range units {
		unit := Unit{Instance: &spec.Instance{Address: spec.Address{Cluster: "dev", Name: name(i)}, InferDependencies: true}}
		for j := range units {
			if rank[j] < rank[i] && r.IntN(4) == 0 {
				unit.Instance.DependsOn = append(unit.Instance.DependsOn, spec.Dependency{Address: spec.Address{Cluster: "dev", Name: name(j)}})
			}
		}
		if r.IntN(2) == 0 {
			unit.Objects = append(unit.Objects, Member{ID: manifest.ID{GroupKind: manifest.GroupKind{Kind: "Namespace"}, Name: name(i)}})
			unit.Defines = append(unit.Defines, kind(i))
		}
		for range r.IntN(4) {
			id := manifest.ID{GroupKind: kind(r.IntN(len(units))), Namespace: name(r.IntN(len(units)))}
			unit.Objects = append(unit.Objects, Member{ID: id, Stage: spec.Pre + spec.Stage(r.IntN(3))})
		}
		units[i] = unit
	}
	return units
}

func describe(g *Graph) string {
	var text strings.Builder
	for _, node := range g.Nodes {
		text.Write(manifest.AppendYAML(nil, node.Kustomization().Fields))
	}
	return text.String()
}

func TestOrderIsCompleteMinimalAndFreeOfCycles(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 500 {
		units := randomUnits(r)
		g, problems := NewGraph(units)
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		nodes := map[string]*Node{}
		for _, node := range g.Nodes {
			nodes[node.Name()] = node
			if node.collect(map[*Node]bool{})[node] {
				t.Fatalf("%s waits for itself in\n%s", node.Name(), describe(g))
			}
			for _, edge := range node.DependsOn {
				if slices.ContainsFunc(node.DependsOn, func(other Edge) bool { return other.To.collect(map[*Node]bool{})[edge.To] }) {
					t.Fatalf("the edge from %s to %s is implied in\n%s", node.Name(), edge.To.Name(), describe(g))
				}
			}
		}
		for _, unit := range units {
			checkWaits(t, unit, nodes, problems.Error())
			r.Shuffle(len(unit.Objects), func(i, j int) { unit.Objects[i], unit.Objects[j] = unit.Objects[j], unit.Objects[i] })
		}
		if again, _ := NewGraph(units); describe(again) != describe(g) {
			t.Fatalf("the order of objects matters:\n%s\nor\n%s", describe(g), describe(again))
		}
	}
}

// checkWaits wants each object applied after all that it needs, or a warning.
func checkWaits(t *testing.T, unit Unit, nodes map[string]*Node, warnings string) {
	t.Helper()
	address := unit.Instance.Address
	for _, member := range unit.Objects {
		waits := nodes[address.FluxName(member.Stage)].collect(map[*Node]bool{})
		for _, dependency := range unit.Instance.DependsOn {
			for _, stage := range spec.Stages() {
				if node := nodes[dependency.Address.FluxName(stage)]; node != nil && !waits[node] {
					t.Fatalf("%s does not wait for %s", address, node.Name())
				}
			}
		}
		for _, provider := range []string{member.ID.Namespace, member.ID.Kind} {
			isWarned := slices.ContainsFunc(strings.Split(warnings, "\n"), func(line string) bool {
				return strings.HasPrefix(line, address.String()) && strings.Contains(line, "from "+provider)
			})
			if setup := nodes[provider+"-setup"]; setup != nil && !waits[setup] && !isWarned {
				t.Fatalf("%s does not wait for %s, and nothing says so", address, setup.Name())
			}
		}
	}
}
