package ui

import "fmt"

// Bar is a rectangle of a chart. The content security policy forbids style
// attributes, so its place is given in SVG attributes, as percentages.
type Bar struct {
	X, Width string
	Class    string
	Label    string
	Value    string
}

// NewBar spans size from start, on an axis of length whole.
func NewBar(class string, start, size, whole float64) Bar {
	if whole <= 0 {
		return Bar{X: "0%", Width: "0%", Class: class}
	}
	return Bar{X: share(start / whole), Width: share(max(0, size) / whole), Class: class}
}

// Labelled returns b with what it stands for.
func (b Bar) Labelled(label, value string) Bar {
	b.Label, b.Value = label, value
	return b
}

func share(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
