package model

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// No response makes a run wait without end, or spend less than nothing.
func FuzzResponse(f *testing.F) {
	f.Add(`{"choices":[{"message":{"content":[{"type":"text","text":"a"}]}}],"usage":{"prompt_tokens":5,"total_tokens":-1,"cost":-2}}`, "1e400")
	f.Add(`{"error":{"message":"slow down"}}`, "Sat, 01 Jan 2101 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, body, wait string) {
		header := http.Header{"Retry-After": {wait}}
		if d := retryAfter(header); d < 0 || d > 24*time.Hour {
			t.Errorf("%q is a wait of %s", wait, d)
		}
		newFailure(http.StatusTooManyRequests, header, []byte(body)).kind()
		a, _ := readCompletion(gjson.Parse(body), header)
		if u := a.Usage; min(u.InputTokens, u.CachedTokens, u.OutputTokens) < 0 || u.CachedTokens > u.InputTokens || u.CostUSD != nil && !(*u.CostUSD >= 0) {
			t.Errorf("the usage is %+v", u)
		}
	})
}
