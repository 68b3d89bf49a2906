package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	proto "github.com/chromedp/cdproto/cdp"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
	"github.com/bridle-agent/bridle/internal/store"
)

// members signs in whoever types its password. Its field fills the top half of the screen, and its button the rest.
func members(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch {
	case r.PostFormValue("password") == "open-sesame-41":
		http.SetCookie(w, &http.Cookie{Name: "member", Value: "member-of-the-club"})
		http.Redirect(w, r, "/club", http.StatusSeeOther)
	case cookie(r, "member") != "":
		fmt.Fprint(w, `<title>Club</title><body style="height: 100vh" onwheel="location = '/wheel'"><h1>Members</h1><p>Balance: <b>41 points</b>`)
	default:
		fmt.Fprint(w, `<style>body { margin: 0 } form * { display: block; width: 100%; height: 49vh; font-size: 5em }</style>
			<form method=post action=/login onsubmit="return confirm('Are you a member?')"><input type=password name=password placeholder=Password><button>Sign in</button></form>`)
	}
}

func TestSignInThroughTheLiveView(t *testing.T) {
	w := newWorld(t, http.HandlerFunc(members), pb.Play(pb.Step{pb.Done("${balance}", `Balance: (?P<balance>\d+ points)`)}))
	p := w.signIn(t)
	p.click("Profiles")
	p.click("Sign in to a site")
	p.fill("Name of the profile", "club")
	p.fill("Sign-in page", w.site)
	p.click("Open the browser")
	p.sees("You have control")
	p.until(painted)
	p.clickAt("css=canvas", 0.5, 0.25)
	p.press(strings.Split("open-sesame-41", "")...)
	p.inspect("profile-sign-in")
	p.clickAt("css=canvas", 0.5, 0.75)
	p.sees("Are you a member?")
	p.inspect("page-dialog")
	p.click("OK")
	const at = `document.querySelector("live-view [name=url]").value.endsWith(%s)`
	p.until(at, "/club")
	p.fill("Address", w.site+"/news")
	p.press("Enter")
	p.click("css=canvas")
	p.until(at, "/news")
	p.scroll("css=canvas")
	p.until(at, "/wheel")
	p.click("Save the login")
	p.until(`document.querySelector("#saved-club") !== null`)
	p.inspect("profiles")

	p.click("New task")
	p.fill("Task", "Read the balance")
	p.fill("Start page", w.site)
	p.click("Sign-in, policy and data")
	p.choose("profile", "club")
	p.click("Start")
	p.sees("Succeeded", "41 points")

	// The schedule replays with no model, and its picture has the evidence too.
	p.click("Schedule")
	p.fill("Name", "Balance")
	p.click("Create the schedule")
	p.click("Run now")
	p.sees("Succeeded", "41 points", "no model was called", "the evidence is marked")
	p.inspect("replay")

	p.click("Sandboxes")
	p.click("New sandbox")
	p.fill("Start page", w.site)
	p.click("Open the browser")
	p.until(painted)
	p.until(`document.querySelector("#cdp").value.startsWith("ws://")`)
	p.inspect("sandbox")

	// A tab that nobody looks at lets go of the screen, and takes it up again.
	sockets := make(chan string, 8)
	for _, event := range []string{"Closed", "Created"} {
		defer cdp.On(p.tab, proto.Event[object]{Method: "Network.webSocket" + event}, func(*object) { sockets <- event })()
	}
	for _, want := range []string{"Closed", "Created"} {
		p.until(`person.look(%s)`, want == "Created")
		p.watches("the socket changes", func() bool { return len(sockets) > 0 })
		if got := <-sockets; got != want {
			t.Errorf("the socket was %s, not %s", got, want)
		}
	}
	p.open("/pool")
	p.sees("The pool", "Ready", "Ended")
	p.inspect("pool")
}

func TestListsKeysAndStates(t *testing.T) {
	w := newWorld(t, http.NotFoundHandler(), pb.Play())
	p := w.signIn(t)
	for path, advice := range map[string]string{
		"runs": "Start one under New task", "inbox": "Nothing is waiting", "schedules": "No schedules yet", "recipes": "No recipes yet",
		"profiles": "No profiles yet", "secrets": "No secrets yet", "pool": "No sandbox is open", "insights": "Nothing to chart yet", "runs/none": "There is nothing here",
	} {
		p.open("/" + path)
		p.sees(advice)
		p.inspect("empty-" + strings.ReplaceAll(path, "/", "-"))
	}

	p.open("/")
	p.fill("Task", "Look")
	p.fill("Start page", "file:///notes.txt")
	p.click("Start")
	p.until(`document.querySelector(".composer [role=alert]").innerText.includes("file:")`)
	p.inspect("home-refused")

	p.until(`document.querySelector("#main h1").appendChild(document.createElement("button")) !== null`)
	contains(t, fmt.Sprint(p.until(`person.faults()`)), "button-name") // so axe does find what is wrong

	w.seed(140)
	p.click("Runs")
	const rows = `document.querySelectorAll("tbody tr").length === %s`
	p.until(rows, 50)
	p.inspect("runs")
	p.click("Older")
	p.sees("PO-2026-1052")
	p.fill("Search", "invoice 1006")
	p.until(rows, 1)
	p.fill("Search", "no such words")
	p.sees("No run matches")
	p.open("/runs")
	p.choose("status", "failed")
	p.until(rows, 20)
	p.open("/runs?kind=recipe&within=168h")
	p.until(rows, 7)
	p.click("Insights")
	p.sees("140 finished runs", "85.7%", "5%")
	p.inspect("insights")

	p.click("Keys")
	p.click("New key")
	p.fill("Whose it is", "Vera")
	p.inspect("key-dialog")
	p.click("Create the key")
	token := p.until(`document.querySelector("#issued[open] input")?.value`).(string)
	p.inspect("key-issued")
	p.click("Done")
	p.sees("Vera")
	p.inspect("keys")
	p.confirm("Revoke")
	p.sees("last admin key")

	p.click("Sign out")
	p.sees("paste a key")
	p.open("/keys")
	p.fill("API key", "wrong")
	p.press("Enter")
	p.sees("the key is wrong")
	p.inspect("sign-in")
	p.fill("API key", token)
	p.press("Enter")
	p.sees("Your key may not see this")
	p.click("New task")
	p.sees("can watch runs but not start them")

	p.click("Dark")
	p.until(`getComputedStyle(document.documentElement).colorScheme === "dark"`)
	p.resize(390, 844)
	p.click("Menu")
	p.photograph("menu")
	p.click("Schedules")
	p.sees("No schedules yet")

	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	p.sees("The server cannot be reached")
}

func TestPagesShowOnlyWhatTheAPIWould(t *testing.T) {
	w := newWorld(t, http.NotFoundHandler(), pb.Play())
	w.seed(1)
	_, run, _ := strings.Cut(w.text("/runs"), `<tr id="run-`)
	run, _, _ = strings.Cut(run, `"`)
	if err := w.Store.AddTenant(t.Context(), "other"); err != nil {
		t.Fatal(err)
	}
	_, stranger, _ := w.Store.NewKey(t.Context(), "other", "stranger", "admin")
	_, viewer, _ := w.Store.NewKey(t.Context(), store.DefaultTenant, "viewer", "viewer")
	for _, c := range []struct {
		token, path string
		status      int
		shown       bool
	}{
		{viewer, "/runs/" + run, 200, true}, {viewer, "/keys", 403, false}, {viewer, "/runs/..%2Fkeys", 404, false}, {viewer, "/runs?status=x", 422, false},
		{stranger, "/runs", 200, false}, {stranger, "/pool", 200, false}, {stranger, "/runs/" + run, 404, false},
		{"", "/runs", 401, false}, {"", "/runs/" + run, 401, false}, {"", "/pulse", 401, false},
	} {
		reply, text := w.fetch(c.token, "GET", c.path, nil)
		if shown := strings.Contains(text, "PO-2026-1000"); reply.StatusCode != c.status || shown != c.shown || reply.Header.Get("Content-Security-Policy") != policy {
			t.Errorf("%+v: %s, shown: %v, %v", c, reply.Status, shown, reply.Header)
		}
	}
}

// BenchmarkPages gives the figures of docs/console.md.
func BenchmarkPages(b *testing.B) {
	w := newWorld(b, http.NotFoundHandler(), func(modeltest.Turn) string { return "" })
	w.seed(100_000)
	for _, path := range []string{"/runs", "/runs?status=failed", "/runs?q=invoice", "/runs?q=nothing", "/insights"} {
		b.Run(path[1:], func(b *testing.B) {
			for b.Loop() {
				w.text(path)
			}
		})
	}
}
