package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
)

// A panel is one figure of the chart. Less is better.
type panel struct {
	title string
	row
}

const chartStyle = `text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600; font-size: 14px }
rect { fill: #afb8c1 } rect.ours { fill: #0969da } rect.paper { fill: #fff }`

// drawChart returns an SVG of bars that start at zero, with two panels to a line.
func drawChart(panels []panel) []byte {
	const width, height, labels, longestBar, line = 440, 210, 185, 180, 22
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img">
<title>Bridle beside its peers; less is better</title>
<style>%s</style>
<rect class="paper" width="100%%" height="100%%" rx="6"/>
`, 2*width, (len(panels)+1)/2*height, chartStyle)
	for i, p := range panels {
		left, y := i%2*width, i/2*height+28
		fmt.Fprintf(&svg, "<text class=\"title\" x=\"%d\" y=\"%d\">%s</text>\n", left+16, y, html.EscapeString(p.title))
		value := func(tool string) float64 { return p.cells[tool].value() }
		tools := slices.DeleteFunc(slices.Sorted(maps.Keys(p.cells)), func(tool string) bool { return math.IsNaN(value(tool)) })
		slices.SortStableFunc(tools, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
		for _, tool := range tools {
			class := "peer"
			if tool == bridleRun.name {
				class = "ours"
			}
			y += line
			x, bar := left+labels, int(math.Ceil(longestBar*(value(tool)/value(tools[len(tools)-1]))))
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect class="%s" x="%d" y="%d" width="%d" height="14"/><text x="%d" y="%[2]d">%[9]s</text>`+"\n",
				x-8, y, html.EscapeString(tool), class, x, y-12, bar, x+bar+6, number(value(tool)))
		}
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
