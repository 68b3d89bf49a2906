package main

import (
	"encoding/xml"
	"errors"
	"slices"
	"testing"
)

func TestChartDrawsTheMeansToScale(t *testing.T) {
	mean := geometricMean([]row{
		{"one", map[string]cell{"Bridle": {samples: []float64{10}}, "a & b": {samples: []float64{200}}, "c": {samples: []float64{1}}}},
		{"two", map[string]cell{"Bridle": {samples: []float64{1000}}, "a & b": {samples: []float64{3200}}, "c": {err: errors.New("wrong")}}},
	})
	var svg struct {
		Texts []string `xml:"text"`
		Bars  []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(drawChart([]panel{{"Time", mean}}), &svg); err != nil {
		t.Fatal(err)
	}
	if want := []string{"Time", "Bridle", "100", "a & b", "800"}; !slices.Equal(svg.Texts, want) || svg.Bars[1].Width != "23" || svg.Bars[2].Width != "180" {
		t.Errorf("it draws %+v, want %q with bars of 23 and 180", svg, want)
	}
}
