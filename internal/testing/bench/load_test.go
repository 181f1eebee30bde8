package bench

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSampleStatistics(t *testing.T) {
	s := sample{elapsed: 4 * time.Second}
	for ms := 200; ms > 0; ms-- {
		s.latencies = append(s.latencies, time.Duration(ms)*time.Millisecond)
	}
	require.Equal(t, []float64{50, 100, 198}, []float64{s.rate(), s.percentile(50), s.percentile(99)})
}

func TestAFailedCallIsNeverCounted(t *testing.T) {
	refused := errors.New("refused")
	_, err := (&bench{duration: time.Millisecond}).measure(t.Context(), 2, func() (operation, error) {
		return func(context.Context) error { return refused }, nil
	})
	require.ErrorIs(t, err, refused)
}

func TestTargetsJudgeTheRatioIfThereIsABaseline(t *testing.T) {
	b := &bench{scenario: "s"}
	b.compare("rate", "/s", 3000, 1000, atLeast(4))
	b.report("delay", "ms", 12.34, atMost(100))
	var table strings.Builder
	require.NoError(t, printTable(&table, b.figures))
	require.Regexp(t, `rate +3000 /s +1000 /s +3.00x +>= 4x +MISSED\n.*delay +12.3 ms +<= 100 ms +met\n`, table.String())
}
