package load

import "platen.dev/platen/internal/spec"

func (d *decoder) chart(n *node) spec.Chart {
	chart := spec.Chart{
		Repo:     n.get("repo").text(),
		Name:     n.get("name").text(),
		Version:  n.get("version").located(),
		Access:   d.access(n),
		Patches:  d.paths(n.get("patches")),
		Position: n.position(),
	}
	local := n.get("path") != nil
	if local {
		chart.Path = d.path(n.get("path").located())
	}
	for _, field := range []string{"repo", "name", "version"} {
		if given := n.get(field) != nil; given == local {
			d.problems.Add(n.errorf("a chart has either a path, or a repo with a name and a version"))
			break
		}
	}
	return chart
}

func (d *decoder) access(n *node) spec.RepositoryAccess {
	access := spec.RepositoryAccess{
		UsernameEnv: n.get("usernameEnv").text(),
		PasswordEnv: n.get("passwordEnv").text(),
		PlainHTTP:   n.get("plainHTTP").flag(false),
	}
	if file := n.get("caFile"); file != nil {
		access.CAFile = d.path(file.located()).Value
	}
	return access
}
