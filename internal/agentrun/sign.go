// Package agentrun signs requests as the data API of Alibaba Cloud AgentRun wants
// them, and as its Python SDK does: AGENTRUN4-HMAC-SHA256.
package agentrun

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Header holds the signature.
const Header = "Agentrun-Authorization"

const (
	algorithm = "AGENTRUN4-HMAC-SHA256"
	unsigned  = "UNSIGNED-PAYLOAD"
)

// Credentials are a RAM user's, or with a SecurityToken those that STS gave.
type Credentials struct{ AccessKeyID, AccessKeySecret, SecurityToken string }

// Sign sets the request's signature, and the headers that it covers. The body is never
// covered, and Content-Type only if it is set already.
func (c Credentials) Sign(r *http.Request, region string, at time.Time) {
	at = at.UTC()
	r.Header.Set("X-Acs-Date", at.Format(time.RFC3339))
	r.Header.Set("X-Acs-Content-Sha256", unsigned)
	if c.SecurityToken != "" {
		r.Header.Set("X-Acs-Security-Token", c.SecurityToken)
	}
	covered := map[string]string{"host": cmp.Or(r.Host, r.URL.Host)}
	for name := range r.Header {
		if name = strings.ToLower(name); name == "content-type" || strings.HasPrefix(name, "x-acs-") {
			covered[name] = strings.TrimSpace(r.Header.Get(name))
		}
	}
	names := slices.Sorted(maps.Keys(covered))
	lines := []string{r.Method, cmp.Or(r.URL.EscapedPath(), "/"), canonicalQuery(r.URL.RawQuery)}
	for _, name := range names {
		lines = append(lines, name+":"+covered[name])
	}
	list := strings.Join(names, ";")
	digest := sha256.Sum256([]byte(strings.Join(append(lines, "", list, unsigned), "\n")))

	scope := []string{at.Format("20060102"), region, "agentrun", "aliyun_v4_request"}
	signature := []byte("aliyun_v4" + c.AccessKeySecret)
	for _, text := range append(scope, fmt.Sprintf("%s\n%x", algorithm, digest)) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(text))
		signature = mac.Sum(nil)
	}
	r.Header.Set(Header, fmt.Sprintf("%s Credential=%s/%s,SignedHeaders=%s,Signature=%x", algorithm, c.AccessKeyID, strings.Join(scope, "/"), list, signature))
}

// canonicalQuery keeps the last value of each key, and leaves out a key with no "=".
func canonicalQuery(raw string) string {
	values := url.Values{}
	for pair := range strings.SplitSeq(raw, "&") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			values.Set(unescape(key), unescape(value))
		}
	}
	return strings.ReplaceAll(values.Encode(), "+", "%20")
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
