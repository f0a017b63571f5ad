package check

import "testing"

func TestMaskValuesLeavesOnlyWordsAndShortTexts(t *testing.T) {
	for value, isMasked := range map[string]bool{
		"LoadBalancer": false, "a1": false, "tr0ub4dor": true,
		"correct_horse": true, "correct^horse": true, "[correcthorse]": true, `correct\horse`: true, "correct`horse": true,
	} {
		got := maskValues("refused: "+value, map[string]any{"a": value})
		if (got == "refused: ***") != isMasked {
			t.Errorf("%s gives %q", value, got)
		}
	}
}
