package parallel

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestResultsAndErrorsAreInJobOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	// Job 0 cannot end before job 2 has begun, and so job 1 has ended.
	begun := make(chan struct{})
	got, err := Map(nil, "", 4, func(i int) (int, error) {
		switch i {
		case 0:
			<-begun
		case 2:
			close(begun)
		}
		return i * i, nil
	})
	if err != nil || !slices.Equal(got, []int{0, 1, 4, 9}) {
		t.Errorf("got %v, %v", got, err)
	}

	failing := make(chan struct{})
	_, err = Map(nil, "", 100, func(i int) (int, error) {
		if i == 0 {
			<-failing
		} else {
			close(failing) // a third job would panic
		}
		return 0, fmt.Errorf("job %d", i)
	})
	if err == nil || err.Error() != "job 0" {
		t.Errorf("got %v", err)
	}
}

func TestProgressRedrawsOnlyOnATerminal(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		var output strings.Builder
		if _, err := Map(NewProgress(&output, terminal), "stage", 3, func(int) (int, error) { return 0, nil }); err != nil {
			t.Fatal(err)
		}
		text := output.String()
		if !strings.Contains(text, "stage: 0 of 3") || strings.Contains(text, "\r") != terminal || strings.HasSuffix(text, eraseLine) != terminal {
			t.Errorf("terminal %v: got %q", terminal, text)
		}
	}
}
