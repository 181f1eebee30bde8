package console

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bylaw/bylaw/internal/company/work"
	"github.com/bylaw/bylaw/internal/rules/money"
)

// The drawing area of a chart, in the units of its viewBox.
const chartWidth, chartHeight, chartMargin = 300, 96, 10

// chart is a metric's latest readings, oldest first, against its target.
type chart struct {
	*work.Metric
	Points []point
	// Line is the points as a polyline, and TargetY the target's height.
	Line    string
	TargetY float64
	// GoodY and GoodHeight are the band on the right side of the target.
	GoodY, GoodHeight float64
}

type point struct {
	work.Reading
	X, Y float64
}

func drawChart(metric *work.Metric) chart {
	low, high := metric.Target, metric.Target
	for _, reading := range metric.History {
		low, high = min(low, reading.Value), max(high, reading.Value)
	}
	height := func(value float64) float64 {
		// Halved, as the span of two floats need not be one.
		if span := high/2 - low/2; span > 0 {
			return math.Round(chartMargin + (high/2-value/2)/span*(chartHeight-2*chartMargin))
		}
		return chartHeight / 2
	}
	drawn := chart{Metric: metric, TargetY: height(metric.Target)}
	drawn.GoodHeight = drawn.TargetY
	if metric.Direction == "at_most" {
		drawn.GoodY, drawn.GoodHeight = drawn.TargetY, chartHeight-drawn.TargetY
	}
	var line strings.Builder
	for age, reading := range slices.Backward(metric.History) {
		x := chartWidth - chartMargin - math.Round(float64(age)*(chartWidth-2*chartMargin)/float64(max(1, len(metric.History)-1)))
		drawn.Points = append(drawn.Points, point{reading, x, height(reading.Value)})
		fmt.Fprintf(&line, "%g,%g ", x, height(reading.Value))
	}
	drawn.Line = line.String()
	return drawn
}

// percent is only for drawing: no amount that is shown goes through a float.
func percent(part, whole money.Amount) string {
	if whole.Sign() <= 0 {
		return "0%"
	}
	over, _ := strconv.ParseFloat(part.String(), 64)
	under, _ := strconv.ParseFloat(whole.String(), 64)
	return fmt.Sprintf("%.1f%%", min(max(100*over/under, 0), 100))
}
