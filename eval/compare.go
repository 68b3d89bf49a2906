package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/bridle-agent/bridle/internal/table"
)

// LoadReport reads a report that was saved as JSON.
func LoadReport(path string) (*Report, error) {
	text, err := table.Load(path)
	if err != nil {
		return nil, err
	}
	var r Report
	if err = json.Unmarshal(text, &r); err == nil && r.Mode == "" {
		err = errors.New("it lacks a mode")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a report of `bridle eval --json`: %w", path, err)
	}
	return &r, nil
}

func compare(baseline, current *Report) *Comparison {
	c := &Comparison{BaselineModel: baseline.Model, Model: current.Model, Changes: []Change{}}
	name := namer(baseline, current)
	ran := func(r *Report) []CaseResult {
		return slices.DeleteFunc(slices.Clone(r.Cases), func(c CaseResult) bool { return len(c.Attempts) == 0 })
	}
	earlier := map[string]CaseResult{}
	for _, was := range ran(baseline) {
		earlier[name(was)] = was
	}
	var before, after []CaseResult
	for _, is := range ran(current) {
		was, matched := earlier[name(is)]
		if delete(earlier, name(is)); !matched {
			c.Unmatched = append(c.Unmatched, name(is))
			continue
		}
		before, after = append(before, was), append(after, is)
		switch {
		case is.Success.Rate > was.Success.Rate:
			c.Better++
		case is.Success.Rate < was.Success.Rate:
			c.Worse++
		default:
			continue
		}
		c.Changes = append(c.Changes, Change{name(is), was.Success, is.Success})
	}
	for id := range earlier {
		c.Unmatched = append(c.Unmatched, id)
	}
	slices.Sort(c.Unmatched)
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return cmp.Compare(a.Current.Rate-a.Baseline.Rate, b.Current.Rate-b.Baseline.Rate)
	})
	c.Baseline, c.Current, c.P = summarise(before), summarise(after), signTest(c.Better, c.Worse)
	return c
}

// namer knows a case by its id, and by its file too where two files share the id.
func namer(reports ...*Report) func(CaseResult) string {
	shared := map[string]bool{}
	for _, r := range reports {
		seen := map[string]bool{}
		for _, c := range r.Cases {
			shared[c.ID], seen[c.ID] = shared[c.ID] || seen[c.ID], true
		}
	}
	return func(c CaseResult) string {
		if shared[c.ID] {
			return filepath.ToSlash(filepath.Clean(c.File)) + ":" + c.ID
		}
		return c.ID
	}
}

// signTest is two-sided and exact.
func signTest(a, b int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	n, tail := a+b, 0.0
	for k := 0; k <= min(a, b); k++ {
		tail += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	}
	return min(1, 2*tail)
}
