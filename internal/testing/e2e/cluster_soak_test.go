package e2e

import (
	"flag"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soakFor = flag.Duration("soak", 0, "how long TestClusterStaysFlat runs")

const soakSamples = 120

func TestClusterStaysFlat(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("give -soak 10m")
	}
	c := newCluster(t, false)
	pins := c.write("keys.json", c.run("keys"))
	l := c.startLoad(*faultSeed, *loadRate, *jobEvery)
	// The heap in use rises and falls with each collection; its goal follows what the last one kept.
	watched := []string{"go_goroutines", "go_memstats_next_gc_bytes", "process_resident_memory_bytes", "process_open_fds"}
	samples := map[[2]string][]float64{}
	ticks := time.Tick(*soakFor / soakSamples)
	for range soakSamples {
		<-ticks
		for _, replica := range c.all {
			response, err := http.Get(replica.MetricsURL + "/metrics")
			require.NoError(t, err)
			families, err := new(expfmt.TextParser).TextToMetricFamilies(response.Body)
			require.NoError(t, err, response.Body.Close())
			for _, name := range watched {
				series := [2]string{replica.Name, name}
				samples[series] = append(samples[series], families[name].GetMetric()[0].GetGauge().GetValue())
			}
		}
	}
	require.NoError(t, l.stop())
	t.Logf("%d calls", l.calls.Load())

	// The first quarter warms caches and pools.
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for _, replica := range c.all {
		for _, name := range watched {
			series := samples[[2]string{replica.Name, name}]
			early, late := median(series[soakSamples/4:soakSamples/2]), median(series[soakSamples*3/4:])
			t.Logf("%s %s: %.0f in the second quarter, %.0f in the last", replica.Name, name, early, late)
			assert.LessOrEqual(t, late, early*1.2, "%s: %s grows", replica.Name, name)
		}
	}
	l.newCaller(*faultSeed, loadCallers+1).audit(pins)
}
