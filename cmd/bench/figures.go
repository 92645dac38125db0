package main

import (
	"fmt"
	"slices"
	"time"
)

// A unit is the format of a figure.
type unit string

const (
	millis    unit = "%.3f ms"
	megabytes unit = "%.1f MB"
	perSecond unit = "%.0f a second"
)

func (u unit) format(v float64) string { return fmt.Sprintf(string(u), v) }

// ratio is above 1 when ours is the better figure.
func (u unit) ratio(ours, other float64) float64 {
	if u == perSecond {
		return ours / other
	}
	return other / ours
}

func millisSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func medianOfEach(samples [][]float64) []float64 {
	var medians []float64
	for _, values := range samples {
		medians = append(medians, median(values))
	}
	return medians
}
