package limit

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Size is an amount of memory, in bytes.
type Size int64

// leastMemory is about what platen needs to start. A smaller limit is a slip, such as 512m for 512Mi.
const leastMemory = 32 << 20

// ParseSize reads a limit on memory as Kubernetes writes it, such as 512Mi or 2G.
// A final B is allowed. 0 means no limit.
func ParseSize(text string) (Size, error) {
	quantity, err := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	if err != nil {
		return 0, errors.New("write a size such as 512Mi or 2Gi")
	}
	if !quantity.IsZero() && quantity.Value() < leastMemory {
		return 0, errors.New("the least is 32Mi")
	}
	return Size(quantity.Value()), nil
}

// String gives the size in the shorter of Kubernetes' two notations.
func (s Size) String() string {
	binary := resource.NewQuantity(int64(s), resource.BinarySI).String()
	decimal := resource.NewQuantity(int64(s), resource.DecimalSI).String()
	if len(decimal) < len(binary) {
		return decimal
	}
	return binary
}
