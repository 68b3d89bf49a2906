package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const sample = "testdata/policy.yaml"

func written(t testing.TB, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFile(t *testing.T) {
	text, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(text))
	for _, file := range []string{sample, written(t, "\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), written(t, utf16), written(t, "---\n"+string(text)+"...\n")} {
		p := build(t, Config{File: file})
		got := fmt.Sprint(p.Sites(), p.Limits(), p.Hidden(), p.Redaction(), p.AllowsAction("upload"), p.PassThrough(), p.StopsOnViolation())
		want := `[portal.example.com sso.example.com] {40 10m0s 500000 0.5 5} [#salary .api-key] {{[phone] map[employee:EMP-\d{6}]} false} false [bank.example.org] false`
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFlagsBeatTheFile(t *testing.T) {
	p := build(t, Config{File: sample, Writes: AskWrites, Limits: Limits{Time: time.Second}, Allow: []string{"x.ads.example.net"}})
	if l := p.Limits(); p.Mode() != AskWrites || l.Time != time.Second || l.Steps != 40 {
		t.Errorf("mode %s, limits %+v", p.Mode(), l)
	}
	if p.Host("x.ads.example.net", 443).Decision != Deny {
		t.Error("a flag opened a host that the file denies")
	}
	if l := build(t, Config{}).Limits(); l != DefaultLimits {
		t.Errorf("default limits are %+v", l)
	}
}

func TestRoles(t *testing.T) {
	const portal = "https://portal.example.com"
	for _, c := range []struct {
		role string
		q    Question
		want Decision
	}{
		{"", Question{URL: portal + "/rpc", Body: "action=send_report"}, Allow},
		{"reader", Question{URL: portal + "/rpc", Body: "action=send_report"}, Deny},
		{"", Question{URL: portal + "/orders/7/notes", Body: "text=x"}, Ask},
		{"reader", Question{URL: portal + "/orders/7/notes", Body: "text=x"}, Deny},
		{"reader", Question{URL: portal + "/login", Body: "user=ann"}, Allow},
		{"reader", Question{URL: portal + "/admin/users"}, Deny},
		{"reader", Question{Action: "upload", Page: portal}, Deny},
		{"reader", Question{Action: "drag", Page: portal}, Deny},
		{"", Question{Action: "drag", Page: portal}, Allow},
		{"tester", Question{URL: portal}, Deny},
		{"tester", Question{URL: "https://staging.example.com"}, Allow},
		{"tester", Question{URL: "https://example.org"}, Deny},
	} {
		if got, err := build(t, Config{File: sample, Role: c.role}).Explain(c.q); err != nil || got.Decision != c.want {
			t.Errorf("role %q, %+v: got %q, %v; want %s", c.role, c.q, got, err, c.want)
		}
	}
	tester := build(t, Config{File: sample, Role: "tester"})
	if l := tester.Limits(); l.Steps != 10 || l.Writes != 5 || !tester.StopsOnViolation() || !slices.Contains(tester.Hidden(), "#salary") {
		t.Errorf("the role did not add to the file: %+v", tester)
	}
	if _, err := New(Config{File: sample, Role: "admin"}); err == nil || !strings.Contains(err.Error(), "reader, tester") {
		t.Errorf("an unknown role: %v", err)
	}
}

var brokenFiles = map[string]string{
	"":                                     ":1: the policy is empty",
	"# only a comment\n":                   ":1: the policy is empty",
	"{}":                                   ":1: the policy is empty",
	"just words":                           ":1: expected keys with values: hosts,",
	"hidden: a\nhost:\n  allow: [a.com]":   `:2: unknown key "host"; use one of hosts,`,
	"hosts:\n  alow: [a.com]":              `:2: hosts: unknown key "alow"`,
	"hosts:\n  allow:\n":                   ":2: hosts.allow: it has no value",
	"hosts:\n  allow: []":                  ":2: hosts: allow is empty",
	"hosts:\n  allow:\n  - a.com\n  - a b": `:4: hosts.allow: host "a b"`,
	"hosts:\n  allow: a.com, b.com":        `:2: hosts.allow: host "a.com, b.com"`,
	"hosts:\n  allow:\n  - *.a.com":        "put quotes around a host",
	"hosts:\n\tallow: a.com":               ":2: not valid YAML",
	"hidden: a\nhidden: b":                 `:2: the key "hidden" is already on line 1`,
	"hidden:\n  - #salary\n  - b":          ":2: hidden: an item is empty; put quotes",
	"hidden:\n  - [data-secret]":           ":2: hidden: expected a single value",
	"hidden: a\n---\nhidden: b":            ":2: a second document",
	"hidden: a\n# caf\xe9":                 ":2: the text is not UTF-8",
	"actions: {deny: [clik]}":              `:1: actions.deny: unknown action "clik"`,
	"controls: {forbid: ['--']}":           "has no word",
	"controls:\n forbid: Delete, Pay":      ":2: controls.forbid: \"Delete, Pay\" looks like several labels",
	"```yaml\nhidden: a\n```":              ":1: not valid YAML",
	"writes: deny":                         ":1: writes: expected keys with values: mode, rules",
	"writes: {mode: no}":                   `writes.mode: unknown write mode "no"`,
	"writes:\n rules:\n - {url: /a}":       ":3: writes.rules: a rule needs a decision",
	"writes: {rules: {decision: allow}}":   "a rule needs a method, url",
	"writes: {rules: {url: '/a?b=1'}}":     "match parameters with query",
	"writes: {rules: {method: PSOT}}":      `unknown method "PSOT"`,
	"limits: {steps: 1.5}":                 "not a whole number",
	"limits: {writes: 0}":                  "above zero",
	"limits: {time: 90}":                   "such as 90s",
	"limits: {cost: NaN}":                  "US dollars",
	"redaction: {patterns: {a: '('}}":      ":1: redaction: ",
	"redaction: {model: maybe}":            "not true or false",
	"on_violation: halt":                   "use one of continue, stop",
	"roles:\n a:\n  roles: {}":             `:3: roles.a: unknown key "roles"`,
	"roles:\n unused:\n  limits: {x: 1}":   `:3: roles.unused.limits: unknown key "x"`,
	"roles: &a {b: *a}":                    "100 levels",
}

func TestBrokenFile(t *testing.T) {
	for text, want := range brokenFiles {
		if p, err := New(Config{File: written(t, text)}); p != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := New(Config{File: written(t, strings.Repeat("# padding\n", 1<<20/9))}); err == nil || !strings.Contains(err.Error(), "at most 1 MiB") {
		t.Errorf("a huge file: %v", err)
	}
}

func TestDocumentedPoliciesLoad(t *testing.T) {
	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		if _, err := parseSettings("example", example[1]); err != nil {
			t.Errorf("%v\n%s", err, example[1])
		}
	}
}

func FuzzFile(f *testing.F) {
	text, err := os.ReadFile(sample)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	for text := range brokenFiles {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := parseSettings("p.yaml", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p.yaml:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for name, role := range s.Roles {
			if merged := s.with(role); len(merged.Hosts.Deny) < len(s.Hosts.Deny) || len(merged.Hidden) < len(s.Hidden) {
				t.Errorf("the role %q lifts a restriction", name)
			}
		}
	})
}
