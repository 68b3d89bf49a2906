package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/terminal"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitTotals
	Suites []*junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     junitSeconds `xml:"time,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitTotals
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Time    junitSeconds  `xml:"time,attr"`
	Skipped *junitProblem `xml:"skipped"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

type junitSeconds float64

// MarshalText writes no exponent, which some readers refuse.
func (s junitSeconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", s), nil }

// JUnit writes an eval's report as JUnit XML: a testsuite for each file, and one for the thresholds.
func JUnit(w io.Writer, r *eval.Report) error {
	all := junitSuites{Name: "bridle"}
	add := func(suiteName string, c junitCase) {
		i := slices.IndexFunc(all.Suites, func(s *junitSuite) bool { return s.Name == suiteName })
		if i < 0 {
			i, all.Suites = len(all.Suites), append(all.Suites, &junitSuite{
				Name: suiteName, Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
				Properties: []junitProperty{{"model", r.Model}, {"mode", string(r.Mode)}},
			})
		}
		// Readers take a dot for the end of a package's name.
		c.Class = strings.ReplaceAll(strings.TrimLeft(strings.TrimSuffix(suiteName, filepath.Ext(suiteName)), "./"), "/", ".")
		all.Suites[i].Cases = append(all.Suites[i].Cases, c)
		all.Suites[i].count(c)
		all.count(c)
	}
	for _, result := range r.Cases {
		add(filepath.ToSlash(cmp.Or(result.File, "tasks")), junitCaseOf(result))
	}
	for _, threshold := range ownThresholds(r) {
		c := junitCase{Name: threshold.Name, Output: describeThreshold(threshold)}
		if !threshold.OK {
			c.Failure = &junitProblem{Message: describeThreshold(threshold), Type: "threshold"}
		}
		add("thresholds", c)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}

func (t *junitTotals) count(c junitCase) {
	t.Tests, t.Time = t.Tests+1, t.Time+c.Time
	switch {
	case c.Skipped != nil:
		t.Skipped++
	case c.Failure != nil:
		t.Failures++
	case c.Error != nil:
		t.Errors++
	}
}

func junitCaseOf(result eval.CaseResult) junitCase {
	c := junitCase{Name: result.ID, File: filepath.ToSlash(result.File), Line: result.Line}
	details := defuse(strings.Join(result.Details(), "\n"))
	var output strings.Builder
	var first *eval.Failure
	for i, a := range result.Attempts {
		c.Time, first = c.Time+junitSeconds(a.Seconds), cmp.Or(first, a.Failure)
		fmt.Fprintf(&output, "attempt %d: run %s, %s, %s\n", i+1, a.RunID, english.Plural(a.Steps, "step"), english.Plural(a.ModelCalls, "model call"))
		if path := screenshotOf(a); a.Failure != nil && path != "" {
			fmt.Fprintf(&output, "[[ATTACHMENT|%s]]\n", path) // as Jenkins and GitLab read it
		}
	}
	c.Output = output.String()
	if first == nil {
		c.Output += details
		if result.Verdict == eval.Skipped {
			c.Skipped = &junitProblem{Message: result.Skip}
		}
		return c
	}
	problem := &junitProblem{Message: defuse(terminal.Line(first.Message)), Type: first.Kind, Text: details}
	if result.Verdict == eval.Flaky {
		problem.Message = fmt.Sprintf("flaky, %d of %d passed: %s", result.Success.Count, result.Success.Of, problem.Message)
	}
	if first.Kind == "environment" {
		c.Error = problem
	} else {
		c.Failure = problem
	}
	return c
}

func describeThreshold(c eval.Check) string {
	return fmt.Sprintf("%s: want %s, got %s", c.Name, c.Want, c.Got)
}

// defuse keeps a page's text from naming a file for the CI server to attach.
func defuse(text string) string { return strings.ReplaceAll(text, "[[ATTACHMENT", "[ [ATTACHMENT") }
