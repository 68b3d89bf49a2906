package recipe_test

import (
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
)

func TestReplaySeesWhatTypingChanged(t *testing.T) {
	t.Parallel()
	const add = `<button onclick="out.textContent = 'Added'">Add</button><p id="out"></p>`
	for _, c := range []struct{ name, page, wantError string }{
		{"a style sheet shows the button", `<style>:invalid ~ button { display: none }</style><input aria-label="Item" required>` + add, ""},
		{"a script replaces it", `<input aria-label="Item" oninput="holder.innerHTML += ''"><div id="holder">` + add + `</div>`, ""},
		{"a script adds a namesake", `<input aria-label="Item" oninput="out.innerHTML = '<button>Add</button>'">` + add, "there are 2"},
	} {
		recipe, err := bridle.ParseRecipe([]byte(`{version: 1, url: "` + showing(t, &c.page) + `", steps: [
  {do: fill, control: textbox "Item", with: {text: bolts}}, {do: click, control: button "Add"}, {expect: Added}]}`))
		if err != nil {
			t.Fatal(err)
		}
		result, err := bridle.Replay(t.Context(), recipe, nil, newConfig(t))
		if err != nil {
			t.Fatal(err)
		}
		if (result.Error == nil) != (c.wantError == "") || result.Error != nil && !strings.Contains(result.Error.Message, c.wantError) {
			t.Errorf("%s: got %v, want %q", c.name, result.Error, c.wantError)
		}
	}
}
