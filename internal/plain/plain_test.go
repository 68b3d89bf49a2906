package plain

import "testing"

func TestClipCountsCharacters(t *testing.T) {
	for text, want := range map[string]string{"abc": "abc", "abcd": "abc…", "订单号": "订单号", "订单号码": "订单号…"} {
		if got := Clip(text, 3); got != want {
			t.Errorf("Clip(%q, 3) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONLeavesMarkupReadable(t *testing.T) {
	if got := string(MustJSON([]string{"a<b&c"})); got != `["a<b&c"]` {
		t.Errorf("got %s", got)
	}
}
