package session

import (
	"fmt"
	"testing"
)

// Each page here has one reason why settling or typing may not take its short way.

func TestSettlingWaitsForWhatOnlyAFrameSetsOff(t *testing.T) {
	const (
		pane   = `<div id="pane" style="height:50px;overflow:auto" %s><div style="height:500px"></div></div>`
		done   = `out.textContent = 'Arrived'`
		scroll = `pane.scrollTop = 99`
	)
	pages := []struct{ markup, script, click string }{
		{``, `new IntersectionObserver(([seen]) => { if (seen.isIntersecting) ` + done + ` }).observe(late)`, `late.hidden = false`},
		{``, `new ResizeObserver(() => { if (!late.hidden) ` + done + ` }).observe(late)`, `late.hidden = false`},
		{fmt.Sprintf(pane, ""), `pane.addEventListener('scroll', () => ` + done + `)`, scroll},
		{fmt.Sprintf(pane, ""), `pane.onscroll = () => ` + done, scroll},
		{fmt.Sprintf(pane, `onscroll="`+done+`"`), ``, scroll},
		{`<div style="height:5000px"></div>`, `onscroll = () => ` + done, `window.scrollTo(0, 9)`},
		{``, `out.addEventListener('transitionend', () => ` + done + `)`, `out.style.transition = 'color .2s'; out.style.color = 'red'`},
		{``, `const steps = (n) => n ? requestAnimationFrame(() => steps(n - 1)) : ` + done, `steps(12)`},
		{``, ``, `cancelAnimationFrame(requestAnimationFrame(() => out.remove())); requestAnimationFrame(() => ` + done + `)`},
		{``, `const later = (f) => requestAnimationFrame(() => f()), spin = () => later(spin); spin()`, `later(() => later(() => later(() => later(() => ` + done + `))))`},
		{``, `let flag`, `setTimeout(() => { flag = null; ` + done + ` }, 100)`},
		{``, ``, `out.innerHTML = '<div style=content-visibility:auto><p>Arrived</div>'`},
	}
	u := start(t)
	for i, p := range pages {
		name := fmt.Sprint("page", i)
		u.site.page("/"+name, fmt.Sprintf(`<button onclick="this.className = 'used'; %s">Go</button><div id="out">Waiting</div><p id="late" hidden>Late</p>%s<script>%s</script>`,
			p.click, p.markup, p.script))
		u.visit(name)
		u.seesNo("Arrived")
		u.click(`button "Go"`)
		u.sees("Arrived")
	}
}

func TestHurriedFramesRunOnceAndInTheOrderOfTime(t *testing.T) {
	u := open(t, "frames", func(_ *Config, s *site) {
		s.page("/frames", `<button onclick="requestAnimationFrame(step)">Go</button><script>
			const times = [];
			const step = (time) => times.push(time) < 14 ? requestAnimationFrame(step) : got(times.length + " " + times.every((t, i) => !(t < times[i - 1])));
			</script>`)
	})
	u.click(`button "Go"`)
	u.got("14 true")
}

func TestFillSendsARealKeyToAPageThatListensInAnyWay(t *testing.T) {
	const tell = `got(event.isTrusted + ' ' + field.value)`
	u := start(t)
	for i, p := range []struct{ attribute, script, want string }{
		{`onkeyup="` + tell + `"`, ``, "true bolts"},
		{``, `field.onkeyup = () => ` + tell, "true bolts"},
		{``, `document.onkeyup = () => ` + tell, "true bolts"},
		{``, `addEventListener('keyup', () => ` + tell + `)`, "true bolts"},
		{``, `field.addEventListener('beforeinput', () => event.data === 's' && ` + tell + `)`, "true bolt"},
		{`oninput="` + tell + `"`, ``, "true bolts"}, // no key is needed, and the input is still a real one
	} {
		name := fmt.Sprint("page", i)
		u.site.page("/"+name, fmt.Sprintf(`<input id="field" aria-label="Item" %s><script>%s</script>`, p.attribute, p.script))
		u.visit(name)
		u.fill(`textbox "Item"`, "bolts")
		u.got(p.want)
	}
}
