package helm

import "testing"

func TestHeapGrowthIsJudgedAlone(t *testing.T) {
	req := request(t, chartWith(`a: {{ $_ := set .Values "n" (add1 .Values.n) }}{{ range until 2 }}x{{ end }}{{ .Values.n }}`), "'n': 1")
	timesAlone := 0
	req.Alone = func(work func()) {
		timesAlone++
		work()
	}
	rel, _ := NewRenderer().newRelease(req)
	run, err := rel.prepare(rel.values.merged)
	if err != nil {
		t.Fatal(err)
	}
	// As if other jobs had filled the heap since the execution began.
	run.budget.heapLimit = 1
	run, err = rel.execute(run)
	if err != nil || timesAlone != 1 {
		t.Fatalf("got error %v after %d runs alone", err, timesAlone)
	}
	objects, _ := rel.objects(run)
	wantData(t, objects[0], `{"a":"xx2"}`)
}
