package check

import (
	"encoding/json"
	"math"
	"testing"
)

func TestNoValueTakesMoreJSONThanMeasured(t *testing.T) {
	values := []any{nil, false, int64(math.MinInt64), -math.MaxFloat64, -0.0000012345678901234567, -1.2345678901234567e-300, "\u2028", map[string]any{}, []any{}}
	for c := range 256 {
		text := string([]byte{byte(c)})
		values = append(values, text, map[string]any{text: []any{text, text}, "b": map[string]any{}})
	}
	for _, value := range values {
		data, err := json.Marshal(value)
		if _, most := measure(value); err != nil || len(data)+len(",") > most {
			t.Errorf("%s is measured as %d bytes: %v", data, most, err)
		}
	}
}
