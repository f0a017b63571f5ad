package parallel

import "sync"

// Once computes the value for each key once, while others that ask for it wait.
// The zero value is ready for use.
type Once[K comparable, V any] struct{ values sync.Map }

// Do returns the value for key, calling compute if it is the first to ask.
func (o *Once[K, V]) Do(key K, compute func() V) V {
	value, ok := o.values.Load(key)
	if !ok {
		value, _ = o.values.LoadOrStore(key, sync.OnceValue(compute))
	}
	return value.(func() V)()
}

// Keys returns the keys that have been asked for, in any order.
func (o *Once[K, V]) Keys() []K {
	var keys []K
	for key := range o.values.Range {
		keys = append(keys, key.(K))
	}
	return keys
}
