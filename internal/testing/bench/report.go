package bench

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"text/tabwriter"
)

// figure is one line of the report.
type figure struct {
	Scenario string  `json:"scenario"`
	Measure  string  `json:"measure"`
	Unit     string  `json:"unit"`
	Value    float64 `json:"value"`
	Baseline float64 `json:"baseline,omitzero"`
	Ratio    float64 `json:"ratio,omitzero"`
	// Margin, if known, is how far Ratio may be off by chance. The verdict ignores it.
	Margin float64 `json:"margin,omitzero"`
	Target string  `json:"target,omitzero"`
	Met    *bool   `json:"met,omitzero"`
}

// target bounds a figure's ratio to its baseline or, if it has none, its value.
type target struct {
	text string
	met  func(float64) bool
}

var noTarget target

func atLeast(bound float64) target {
	return target{fmt.Sprintf(">= %g", bound), func(v float64) bool { return v >= bound }}
}

func atMost(bound float64) target {
	return target{fmt.Sprintf("<= %g", bound), func(v float64) bool { return v <= bound }}
}

// compare reports a value beside its baseline. The target applies to their ratio.
func (b *bench) compare(measure, unit string, value, baseline float64, t target) {
	b.add(figure{Measure: measure, Unit: unit, Value: value, Baseline: baseline, Ratio: value / baseline}, t, value/baseline, "x")
}

// report reports a value that has no baseline.
func (b *bench) report(measure, unit string, value float64, t target) {
	b.add(figure{Measure: measure, Unit: unit, Value: value}, t, value, " "+unit)
}

func (b *bench) add(f figure, t target, judged float64, suffix string) {
	f.Scenario = b.scenario
	if t.met != nil {
		f.Target, f.Met = t.text+suffix, new(t.met(judged))
	}
	b.figures = append(b.figures, f)
}

func printJSON(w io.Writer, figures []figure) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.Multiline(true)), figures)
}

func printTable(w io.Writer, figures []figure) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tMEASURE\tBYLAW\tBASELINE\tRATIO\tTARGET\t")
	for _, f := range figures {
		var baseline, ratio, verdict string
		if f.Baseline != 0 {
			baseline, ratio = quantity(f.Baseline, f.Unit), fmt.Sprintf("%.2fx", f.Ratio)
		}
		if f.Margin != 0 {
			ratio += fmt.Sprintf(" ±%.2f", f.Margin)
		}
		if f.Met != nil {
			verdict = map[bool]string{true: "met", false: "MISSED"}[*f.Met]
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", f.Scenario, f.Measure, quantity(f.Value, f.Unit), baseline, ratio, f.Target, verdict)
	}
	return table.Flush()
}

func quantity(value float64, unit string) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

// compareLoads reports a load's rate, median and 99th percentile beside its baseline's.
func (b *bench) compareLoads(measure string, got, baseline sample, rate, median target) {
	b.compare(measure+": rate", "/s", got.rate(), baseline.rate(), rate)
	b.compare(measure+": p50", "ms", got.percentile(50), baseline.percentile(50), median)
	b.compare(measure+": p99", "ms", got.percentile(99), baseline.percentile(99), noTarget)
}

// compareTimings reports each typical time beside its baseline, which has as many samples.
func (b *bench) compareTimings(way string, got, baseline timings, t target) {
	for _, name := range got.names() {
		f := figure{Measure: way + ": " + name, Unit: "ms", Value: got[name].typical(), Baseline: baseline[name].typical()}
		f.Ratio, f.Margin = f.Value/f.Baseline, margin(got[name], baseline[name])
		b.add(f, t, f.Ratio, "x")
	}
}
