package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

const portal = "portal.example.com"

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func setWith(t fataler, value string) *Set {
	s := NewSet()
	must(t, s.Add("PW", value, []string{portal}))
	return s
}

func eachRune(format string) func(string) string {
	return func(text string) (out string) {
		for _, r := range text {
			out += fmt.Sprintf(format, r)
		}
		return out
	}
}

func inBase64(alphabet *base64.Encoding, prefix string) func(string) string {
	return func(text string) string { return alphabet.EncodeToString([]byte(prefix + text + "!")) }
}

// encoders are the ways a page may echo a value.
var encoders = map[string]func(string) string{
	"plain": func(text string) string { return text },
	"upper": strings.ToUpper,
	"lower": strings.ToLower,
	"form":  url.QueryEscape,
	"html":  html.EscapeString,
	"json": func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted[1 : len(quoted)-1])
	},
	"hex":        func(text string) string { return hex.EncodeToString([]byte(text)) },
	"base64+0":   inBase64(base64.StdEncoding, ""),
	"base64+1":   inBase64(base64.StdEncoding, "u"),
	"base64+2":   inBase64(base64.StdEncoding, "u:"),
	"base64 URL": inBase64(base64.RawURLEncoding, "u"),
}

// outerEncoders are found alone and around another, but not inside base64.
var outerEncoders = map[string]func(string) string{
	"path":     url.PathEscape,
	"entities": eachRune("&#%d;"),
	"spaced":   eachRune("%c\u200b\r\n"),
	"all percent": func(text string) string {
		return "%" + strings.ReplaceAll(fmt.Sprintf("% x", text), " ", "%")
	},
	"all unicode": func(text string) (out string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			out += fmt.Sprintf(`\u%04X`, unit)
		}
		return out
	},
}

func checkEcho(t interface{ Errorf(string, ...any) }, s *Set, how, echo string) {
	// Base64 may leave the few characters that encode the bytes around the value.
	before, after, found := strings.Cut(s.Mask("<< "+echo+" >>"), "{{PW}}")
	limit := len("<<  >>")
	if strings.Contains(how, "base64") || strings.Contains(how, "spaced") {
		limit += len(echo) / 2
	}
	if !found || len(before+after) > limit || !strings.HasPrefix(before, "<< ") || !strings.HasSuffix(after, " >>") {
		t.Errorf("%s: %q was masked as %q + %q", how, echo, before, after)
	}
	if _, leaks := s.Leak(&url.URL{Scheme: "https", Host: "other.example"}, nil, []byte(echo)); !leaks {
		t.Errorf("%s: %q is no leak", how, echo)
	}
}

func TestEchoesAreFoundNestedOnce(t *testing.T) {
	for _, value := range []string{"Tr0ub4dor&3-horse", `a "long" <pass>/phrase+~?`, "密码-Ünï-🔑-2026", `100%41\n&amp;real`} {
		s := setWith(t, value)
		for innerName, inner := range encoders {
			for _, outers := range []map[string]func(string) string{encoders, outerEncoders} {
				for outerName, outer := range outers {
					checkEcho(t, s, innerName+" in "+outerName, outer(inner(value)))
				}
			}
		}
	}
}

func TestEchoesOfAnyValueAreFound(t *testing.T) {
	all := maps.Clone(encoders)
	maps.Copy(all, outerEncoders)
	delete(all, "spaced") // it would split the value's own escapes
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[!-~][ -~é密🔑]{12,30}[!-~]`).Filter(func(v string) bool { return strings.Count(v, " ") < 4 }).Draw(t, "value")
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(all))).Draw(t, "encoder")
		checkEcho(t, setWith(t, value), name, all[name](value))
	})
}

func TestMaskOfShortSecrets(t *testing.T) {
	for _, c := range []struct{ value, text, want string }{
		{"12", `[12] link "12" 120 2012 12.50 2026-12-01 12/31 1 2 a12`, `[12] link "{{PW}}" 120 2012 12.50 2026-12-01 12/31 1 2 a12`},
		{"1001", "PO-2026-1001 [1001] PIN 1001. a%201001 密码1001", "PO-2026-1001 [1001] PIN {{PW}}. a%20{{PW}} 密码{{PW}}"},
		{"admin", "administrator, Admin, ad min, YWRtaW4=", "administrator, {{PW}}, ad min, {{PW}}"},
		{"hunter2", "xhunter2y", "x{{PW}}y"},
		{"a b", "a  b, a+b, ab c", "{{PW}}, {{PW}}, ab c"},
		{"pw", "pw {{PW}}", "{{PW}} {{PW}}"},
		{"masked", "[masked] masked", "[masked] {{PW}}"},
		{"Straße-77", "STRASSE-77", "{{PW}}"},
	} {
		if got := setWith(t, c.value).Mask(c.text); got != c.want {
			t.Errorf("with %q: got %q; want %q", c.value, got, c.want)
		}
	}
}

func TestOverlappingSecretsAreMaskedWhole(t *testing.T) {
	s := setWith(t, "alice-2026")
	must(t, s.Add("LONG", "alice-2026-extra", []string{portal}))
	must(t, s.Add("TAIL", "2026-winter", []string{portal}))
	const text = "订 alice-2026-extra, alice%2D2026-winter"
	if got := s.Mask(text); got != "订 {{LONG}}, {{PW}}" {
		t.Errorf("got %q", got)
	}
	if got := fmt.Sprint(s.Find(text)); got != "[[4 20] [22 41]]" {
		t.Errorf("spans %s", got)
	}
}

func TestCredentialsAreMaskedByTheirNames(t *testing.T) {
	s := setWith(t, "hunter2!")
	for text, want := range map[string]string{
		"/cb?code=SplxlOBeZQQYbYS6WxSbIA&lang=en":                 "/cb?code=[masked]&lang=en",
		"/#access_token=abcdef123456&token_type=Bearer":           "/#access_token=[masked]&token_type=Bearer",
		"?X-Amz-Signature=0f3a9c1e77b2&n=1":                       "?X-Amz-Signature=[masked]&n=1",
		"?next=%2Fa%3Ftoken%3Dabcdef123456&n=1":                   "?next=%2Fa%3Ftoken%3D[masked]&n=1",
		"user=demo&user%5Bpassword%5D=demo&new_password2=a%26b":   "user=demo&user%5Bpassword%5D=[masked]&new_password2=[masked]",
		"password=hunter2%21&n=1":                                 "password={{PW}}&n=1",
		`{"password": "a\"b", "csrfToken":"abcdef123456", "n":1}`: `{"password": "[masked]", "csrfToken":"[masked]", "n":1}`,
		"Cookie: lang=english; x=9f8a7b6c5d4e3f2a1b\nnext":        "Cookie: lang=english; x=[masked]\nnext",
		"Authorization: Basic YTpi\nnext":                         "Authorization: Basic [masked]\nnext",
		"https://demo:letmein@example.com:8443/a@b":               "https://demo:[masked]@example.com:8443/a@b",
	} {
		if got := s.Mask(text); got != want || s.Mask(got) != got {
			t.Errorf("got %q, then %q; want %q", got, s.Mask(got), want)
		}
	}
	for _, text := range []string{
		"?code=PO-2026-1001&key=status&token=1", "?code=1Z999AA10123456784", "?page_token=a1b2c3d4e5f6a7b8", "Password: required",
		"Authorization: approved by finance", `[2] textbox "Password" value=""`, `{"code":"9f8a7b6c5d4e3f2a1b"}`,
		"sign in with password={{PW}}, then search", "bypass=true", "http://example.com:8080/a@b",
	} {
		if got := s.Mask(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if MaskField("Password", "demo") != Masked || MaskField("user", "demo") != "demo" {
		t.Error("MaskField did not go by the name")
	}
}

func FuzzMask(f *testing.F) {
	f.Add("a%2", `\ud83d\u&#x;`)
	f.Add("cookie: a=b; \"token\":\"\\", "authorization: basic ://a:b@")
	const value = "Tr0ub4dor&3"
	s := setWith(f, value)
	must(f, s.Add("PIN", "12", []string{portal}))
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + value + after
		if masked := s.Mask(text); strings.Contains(masked, value) {
			t.Fatalf("%q became %q", text, masked)
		}
		end := 0
		for _, span := range s.Find(text) {
			if span[0] < end || span[1] <= span[0] || span[1] > len(text) {
				t.Fatalf("%q has the spans %v", text, s.Find(text))
			}
			end = span[1]
		}
	})
}

func BenchmarkMask12KB(b *testing.B) {
	s := setWith(b, "Tr0ub4dor&3")
	for i := range 200 {
		s.Learn(fmt.Sprintf("%x", uint64(i+1)*0x9e3779b97f4a7c15))
	}
	outline := "url: /orders?q=a%20b\n" + strings.Repeat("| PO-2026-1001 | Shipped | [9] textbox \"Note\" value=\"none\" |\n", 200)
	for b.Loop() {
		s.Mask(outline)
	}
}

// Masking finds a match in the unescaped text, and needs the place in the original of each of its bytes.
func FuzzUnescapeKeepsPlaces(f *testing.F) {
	f.Add(`a%20b\u00e9\ud83d\ude00&amp;&#x41;\x4`)
	f.Fuzz(func(t *testing.T, text string) {
		var origins []int
		plain := unescape(text, &origins)
		if plain != unescape(text, nil) || len(origins) != len(plain) || !slices.IsSorted(origins) || len(origins) > 0 && origins[len(origins)-1] >= len(text) {
			t.Errorf("%q became %q, from %v", text, plain, origins)
		}
	})
}
