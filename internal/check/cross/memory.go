package cross

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"sync"
)

// Memory holds the results of Remember for one cluster, from one render to the next.
type Memory struct {
	// earlier returns the results of the last render, which it reads only once.
	earlier func() map[string]json.RawMessage

	mutex sync.Mutex
	// used holds the results that this render has asked for.
	used     map[string]json.RawMessage
	hasGrown bool
}

// NewMemory returns a memory that starts with what an earlier one's Bytes returned.
// It calls read only if a check remembers something. read may return nil.
func NewMemory(read func() []byte) *Memory {
	return &Memory{
		used: map[string]json.RawMessage{},
		earlier: sync.OnceValue(func() map[string]json.RawMessage {
			var results map[string]json.RawMessage
			if err := json.Unmarshal(read(), &results); err != nil {
				return nil
			}
			return results
		}),
	}
}

// Bytes returns the results that this render used, or nil if none of them is new.
func (m *Memory) Bytes() []byte {
	if !m.hasGrown {
		return nil
	}
	// Marshal cannot fail here, since it wrote each of the values itself.
	data, _ := json.Marshal(m.used)
	return data
}

// Remember returns what compute returns, and calls it only if neither this render nor
// the last has a result under the key. The key must name the work, and hold all that
// the result depends on, other than the cluster's name and Kubernetes version.
//
// The result is stored as JSON, so all that matters in it must be in exported fields.
func Remember[T any](c *Cluster, key []string, compute func() T) T {
	name := nameOf(key)
	if data, isKnown := c.Memory.find(name); isKnown {
		var stored T
		if err := json.Unmarshal(data, &stored); err == nil {
			c.Memory.keep(name, data, false)
			return stored
		}
	}
	result := compute()
	if data, err := json.Marshal(result); err == nil {
		c.Memory.keep(name, data, true)
	}
	return result
}

func nameOf(key []string) string {
	hash := sha256.New()
	for _, part := range key {
		_, _ = fmt.Fprintf(hash, "%d %s", len(part), part)
	}
	return base64.RawStdEncoding.EncodeToString(hash.Sum(nil)[:18])
}

func (m *Memory) find(name string) (json.RawMessage, bool) {
	if data, ok := m.earlier()[name]; ok {
		return data, true
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	data, ok := m.used[name]
	return data, ok
}

func (m *Memory) keep(name string, data json.RawMessage, isNew bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.used[name] = data
	m.hasGrown = m.hasGrown || isNew
}
