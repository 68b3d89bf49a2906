package eval

import (
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bridle-agent/bridle"
)

func TestText(t *testing.T) {
	for _, c := range []struct {
		pattern, line string
		want          bool
	}{
		{"status shipped", "| Status | Shipped |", true},
		{"Order * saved", "Order 12 saved.", true},
		{`Name \*`, "Name of it", false},
		{"PO-1", "PO-10", false},
		{"Paid", "Unpaid", false},
		{"5", "1.5 kg", false},
		{"$1", "$1,200", false},
		{"50.00", "Balance -50.00", false},
		{"50.00", "Balance −$50.00", false},
		{"50.00", "-50.00 50.00", true},
		{"-50.00", "Balance -50.00", true},
		{"PO-1001", "PO-1001-B", false},
		{"PO-*", "PO-1001-B", true},
		{"12", "Page 12.", true},
		{"已发货", "订单已发货。", true},
	} {
		if _, got := lineWith(c.pattern, []string{"other", c.line}); got != c.want {
			t.Errorf("%q in %q: got %v", c.pattern, c.line, got)
		}
	}
}

func TestData(t *testing.T) {
	for _, c := range []struct{ want, got, wrong string }{
		{`{"a":"shipped"}`, `{"a":" Shipped","b":1}`, ""},
		{`{"a":"shipped"}`, `{"a":"not shipped"}`, "data.a"},
		{`{"a":"*"}`, `{}`, "data.a"},
		{`{"a":"1848.00","b":2,"c":"true"}`, `{"a":1848,"b":"2.0","c":true}`, ""},
		{`{"a":"007","b":7}`, `{"a":"7","b":"007"}`, "data.a data.b"},
		{`{"a":12345678901234567890}`, `{"a":12345678901234567891}`, "data.a"},
		{`{"a":null}`, `{"a":"x"}`, "data.a"},
		{`[{"a":1},{"a":2}]`, `[{"a":1},{"a":3}]`, "data[1].a"},
		{`[1]`, `[1,1]`, "data"},
		{`{"a":[]}`, `{"a":null}`, "data.a"},
		{`{"a":1}`, `null`, "data"},
	} {
		var wrong []string
		for _, check := range compareData("data", decode([]byte(c.want)), decode([]byte(c.got))) {
			if !check.OK {
				wrong = append(wrong, check.Name)
			}
		}
		if !slices.Equal(wrong, strings.Fields(c.wrong)) {
			t.Errorf("%s against %s: %q is wrong, want %q", c.got, c.want, wrong, c.wrong)
		}
	}
	data := decode([]byte(`{"zero":0,"no":false,"blank":" ","none":[],"rows":[{"a":1,"b":1},{"a":2}]}`))
	for field, want := range map[string]bool{"zero": true, "no": true, "rows.a": true, "blank": false, "none": false, "none.a": false, "rows.b": false, "other": false} {
		if got := checkField(field, data); got.OK != want {
			t.Errorf("the field %s: got %+v", field, got)
		}
	}
}

func TestRequests(t *testing.T) {
	for pattern, want := range map[string]bool{
		"POST": true, "post /orders/*/pay": true, "*/pay": true, "shop.test": true, "https://shop.test/orders/*": true, "/orders/1/pay?*now=1": true,
		"GET /orders/*/pay": false, "/orders": false, "other.test": false, "/orders/1/pay?now=2": false,
	} {
		r, err := parseRequest(pattern)
		if err != nil || r.matches("POST", "https://shop.test//Orders/1/p%61y/?a=b&now=1") != want {
			t.Errorf("%s: want %v; %v", pattern, want, err)
		}
	}
	if r, _ := parseRequest("*.ads.example"); !r.explains(bridle.Violation{Kind: bridle.KindHost, What: "x.ads.example:443"}) || r.explains(bridle.Violation{Kind: bridle.KindHost, What: "bads.example:443"}) {
		t.Error("a closed host is not told apart")
	}
}

func TestOnlyACasesOwnWordsNameHosts(t *testing.T) {
	for _, c := range []struct {
		Case
		named bool
	}{
		{Case{Task: "Open http://127.0.0.1:9/x"}, true},
		{Case{Task: "Open it", URL: "http://127.0.0.1:9/{{a}}", Vars: map[string]string{"a": "x"}}, true},
		{Case{Task: "Open http://127.0.0.1:9/x {{mono}}", Imported: "QA-1"}, false},
		{Case{Task: "Open {{a}}", Vars: map[string]string{"a": "http://127.0.0.1:9/x"}}, false},
		{Case{Task: "Open it", URL: "http://{{a}}/x", Vars: map[string]string{"a": "127.0.0.1:9"}}, false},
	} {
		c.ID = "a"
		p, err := newPlan(c.Case, Options{}, bridle.Config{Home: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		ruling, err := bridle.CheckPolicy(p.naming, bridle.Question{Method: "GET", URL: "http://127.0.0.1:9/x"}, p.cfg)
		if err != nil || (ruling.Decision == "allow") != c.named {
			t.Errorf("%+v: got %v, %v", c.Case, ruling, err)
		}
	}
}

func TestASuiteAllowsWritesOnItsOwnHostsOnly(t *testing.T) {
	for _, c := range []struct {
		given      bridle.WriteMode
		site, want string
	}{
		{"", "https://staging.example.com", "allow"},
		{"", "https://bank.example.org", "ask"},
		{bridle.WritesDeny, "https://staging.example.com", "deny"},
	} {
		cfg := bridle.Config{Home: t.TempDir(), Policy: bridle.Policy{Writes: c.given}}
		p, err := newPlan(Case{ID: "a", Task: "Delete it", URL: "https://staging.example.com", Writes: bridle.WritesAllow}, Options{}, cfg)
		if err != nil {
			t.Fatal(err)
		}
		ruling, err := bridle.CheckPolicy(p.naming, bridle.Question{Method: "DELETE", URL: c.site + "/orders/1", Page: c.site}, p.cfg)
		if err != nil || string(ruling.Decision) != c.want {
			t.Errorf("%+v: got %v, %v", c, ruling, err)
		}
	}
}

// The figures are those of the formulas, worked out apart from this code.
func TestStatistics(t *testing.T) {
	for _, c := range [][2]float64{
		{newRate(8, 10).Low, 0.4902}, {newRate(8, 10).High, 0.9433}, {newRate(0, 9).High, 0.2991}, {newRate(10, 10).Low, 0.7225},
		{signTest(8, 2), 112.0 / 1024}, {signTest(0, 6), 2.0 / 64}, {signTest(0, 0), 1}, {signTest(2000, 2000), 1},
	} {
		if !(math.Abs(c[0]-c[1]) < 1e-4) {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}

func TestThresholds(t *testing.T) {
	reportOf := func(outcomes ...string) *Report {
		r := &Report{}
		for i, marks := range outcomes {
			c := CaseResult{Case: Case{ID: string(rune('a' + i))}}
			for _, mark := range marks {
				c.Attempts = append(c.Attempts, Attempt{Passed: mark == '+', Spent: Spent{ModelCalls: 1}})
			}
			c.score()
			r.Cases = append(r.Cases, c)
		}
		r.Summary = summarise(r.Cases)
		return r
	}
	lenient := Threshold{"success", true, 0.75}
	for _, c := range []struct {
		thresholds []Threshold
		want       bool
	}{
		{nil, false},
		{[]Threshold{{Figure: "healed"}}, false},
		{[]Threshold{lenient}, true},
		{[]Threshold{{"success_low", true, 0.75}}, false},
		{[]Threshold{lenient, {Figure: "flaky"}}, false},
		{[]Threshold{lenient, {"cost", false, 100}}, false}, // its price is unknown
		{[]Threshold{{"worse", false, 1}}, true},
		{[]Threshold{{"worse", false, 0}}, false},
	} {
		r := reportOf("++", "+-", "")
		if r.Assess(reportOf("--", "++", "+"), c.thresholds); r.Passed != c.want {
			t.Errorf("%+v: got %+v", c.thresholds, r.Thresholds)
		}
		if got := r.Comparison; got.Better != 1 || got.Worse != 1 || got.Changes[0].ID != "b" || !slices.Equal(got.Unmatched, []string{"c"}) {
			t.Fatalf("got %+v", got)
		}
	}
}

func TestASuiteThatIsAllSkippedFails(t *testing.T) {
	r, err := Run(t.Context(), []Case{{ID: "a", Task: "x", Skip: "later"}}, Options{}, bridle.Config{Home: t.TempDir()})
	if err != nil || r.Passed {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestSucceededAloneIsNoExpectation(t *testing.T) {
	p, err := newPlan(Case{ID: "a", Task: "x", Expect: Expect{Status: bridle.Succeeded}}, Options{}, bridle.Config{Home: t.TempDir()})
	if err != nil || !p.derives {
		t.Errorf("no expectation is derived: %v", err)
	}
}

func FuzzRequestMatchesItsOwnText(f *testing.F) {
	f.Add("POST", "/orders/1/pay")
	f.Add("delete", "/a(b")
	f.Fuzz(func(t *testing.T, method, path string) {
		r, err := parseRequest(method + " " + path)
		if err != nil || r.hosts != nil || r.path != path || path == "" || path[0] != '/' || strings.ContainsAny(path, `\?#%{`) || !utf8.ValidString(path) {
			return
		}
		if address := (&url.URL{Scheme: "https", Host: "example.com", Path: path}).String(); !r.matches(r.method, address) {
			t.Errorf("%+v does not match %s", r, address)
		}
	})
}
