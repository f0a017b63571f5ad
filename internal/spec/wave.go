package spec

import "slices"

// Cluster returns the named cluster, or nil.
func (p *Platform) Cluster(name string) *Cluster {
	for _, cluster := range p.Clusters {
		if cluster.Name == name {
			return cluster
		}
	}
	return nil
}

// InstanceAt returns the instance that the cluster renders at an address, or nil.
func (c *Cluster) InstanceAt(address Address) *Instance { return instanceAt(c.Instances, address) }

// WrittenAt returns the instance that the work tree has at an address, or nil.
func (c *Cluster) WrittenAt(address Address) *Instance { return instanceAt(c.Written, address) }

func instanceAt(sorted []*Instance, address Address) *Instance {
	i, found := slices.BinarySearchFunc(sorted, address, func(i *Instance, a Address) int { return i.Address.Compare(a) })
	if !found {
		return nil
	}
	return sorted[i]
}

// CanHold reports whether a release can be what an address renders from. Its cluster
// must be in a later wave, and the work tree must not say staged: false.
func (p *Platform) CanHold(address Address) bool {
	cluster := p.Cluster(address.Cluster)
	if cluster == nil || cluster.Wave == 0 {
		return false
	}
	written := cluster.WrittenAt(address)
	return written == nil || written.Staged
}

// On returns the address of the same instance on another cluster.
func (a Address) On(cluster string) Address {
	a.Cluster = cluster
	return a
}
