package cross

import (
	"context"
	"fmt"
	"slices"

	"platen.dev/platen/internal/parallel"
)

// InParallel checks each of the parts on one of the cluster's workers, and returns
// the findings in the order of the parts.
func InParallel[T any](c *Cluster, parts []T, check func(T) []Finding) []Finding {
	findings := make([][]Finding, len(parts))
	err := parallel.Each(context.Background(), c.Workers, len(parts), func(i int) (err error) {
		// A panic must reach the caller's goroutine, where render turns it into an error.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v", cause)
			}
		}()
		findings[i] = check(parts[i])
		return nil
	})
	if err != nil {
		panic(err)
	}
	return slices.Concat(findings...)
}
