package console

import (
	"cmp"
	"net/url"

	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/ui"
)

// chart is one measure, day by day.
type chart struct {
	Title, Class string
	// Total is the measure over all the days, and Top the end of its axis.
	Total, Top string
	Columns    []column
}

// column has its place along the days, and its place down the chart.
type column struct{ Across, Down ui.Bar }

func insights(v *visit) page {
	span := cmp.Or(v.URL.Query().Get("days"), "30")
	days := get[service.Stats](v, "/v1/stats?days="+url.QueryEscape(span)).Days
	var all service.Day
	var seconds float64
	for _, day := range days {
		all.Runs += day.Runs
		all.Succeeded += day.Succeeded
		all.Takeovers += day.Takeovers
		all.CostUSD += day.CostUSD
		seconds += day.MeanSeconds * float64(day.Runs)
	}
	all.MeanSeconds = seconds / float64(max(1, all.Runs))

	// A top of 0 is that of the highest column.
	plot := func(title, class string, top float64, format func(float64) string, of func(service.Day) float64) chart {
		for _, day := range days {
			top = max(top, of(day))
		}
		c := chart{Title: title, Class: class, Total: format(of(all)), Top: format(top)}
		for i, day := range days {
			value := "–"
			if day.Runs > 0 {
				value = format(of(day))
			}
			c.Columns = append(c.Columns, column{
				Across: ui.NewBar("", float64(i)+0.14, 0.72, float64(len(days))),
				Down:   ui.NewBar(class, top-of(day), of(day), top).Labelled(day.Date, value),
			})
		}
		return c
	}
	share := func(part int, day service.Day) float64 { return float64(part) / float64(max(1, day.Runs)) }
	return page{Template: "insights", Section: "/insights", Title: "Insights", Pulse: "/pulse", Data: struct {
		Span   string
		Runs   int
		Days   []service.Day
		Charts []chart
	}{span, all.Runs, days, []chart{
		plot("Success rate", "good", 1, ui.Percent, func(d service.Day) float64 { return share(d.Succeeded, d) }),
		plot("Cost", "model", 0, ui.Dollars, func(d service.Day) float64 { return d.CostUSD }),
		plot("Mean time", "action", 0, v.language.Seconds, func(d service.Day) float64 { return d.MeanSeconds }),
		plot("Takeover rate", "warning", 0.1, ui.Percent, func(d service.Day) float64 { return share(d.Takeovers, d) }),
	}}}
}
