package agentrun

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestSignaturesEqualTheSDKs(t *testing.T) {
	vectors, err := os.ReadFile("testdata/vectors.jsonl")
	if err != nil || len(vectors) == 0 {
		t.Fatal("no vectors: ", err)
	}
	for line := range strings.Lines(string(vectors)) {
		var v struct {
			URL, Method, Region string
			ID                  string `json:"access_key_id"`
			Secret              string `json:"access_key_secret"`
			Token               string `json:"security_token"`
			ContentType         string `json:"content_type"`
			At                  int64
			Headers             map[string]string
		}
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatal(err)
		}
		request, err := http.NewRequest(v.Method, v.URL, nil)
		if err != nil {
			t.Fatal(err)
		}
		if v.ContentType != "" {
			request.Header.Set("Content-Type", v.ContentType)
		}
		Credentials{v.ID, v.Secret, v.Token}.Sign(request, v.Region, time.Unix(v.At, 0).In(time.FixedZone("", 8*3600)))
		request.Header.Set("Host", request.Host)
		for name, want := range v.Headers {
			if got := request.Header.Get(name); got != want || len(request.Header) != len(v.Headers) {
				t.Errorf("%s %s: of %d headers, %s is\n%s, and the SDK's\n%s", v.Method, v.URL, len(request.Header), name, got, want)
			}
		}
	}
}
