package parallel

import (
	"context"
	"errors"
	"testing"
)

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	for name, call := range map[string]func(){
		"Each":      func() { _ = Each(t.Context(), 2, 4, func(int) error { panic("broken") }) },
		"UntilDone": func() { _, _ = UntilDone(t.Context(), func() int { panic("broken") }) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != "broken" {
					t.Errorf("recovered %v", cause)
				}
			}()
			call()
		})
	}
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	broken := errors.New("broken")
	calls := 0
	err := Each(t.Context(), 1, 5, func(int) error {
		calls++
		return broken
	})
	if !errors.Is(err, broken) || calls != 1 {
		t.Errorf("%v after %d calls", err, calls)
	}
}

func TestUntilDoneLeavesWorkBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := UntilDone(ctx, func() int {
		cancel()
		<-t.Context().Done()
		return 1
	})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
