package secret

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxLearntBytes = 64 << 10 // of one value; a SAML response is the longest
	maxBodyBytes   = 1 << 20  // of a body, searched for fields

	generationValues = 512
	generationBytes  = 512 << 10
)

// memory is a bounded set of values. When its recent generation is full, the
// older one is forgotten, but for the values that were seen again since.
type memory struct {
	recent, older map[string]bool
	bytes         int // in recent
}

func (m *memory) has(value string) bool { return m.recent[value] || m.older[value] }

func (m *memory) add(value string) (forgot bool) {
	if m.recent == nil || len(m.recent) >= generationValues || m.bytes+len(value) > generationBytes {
		forgot = len(m.older) > 0
		m.older, m.recent, m.bytes = m.recent, map[string]bool{}, 0
	}
	m.recent[value] = true
	m.bytes += len(value)
	return forgot
}

// Learn masks value from now on. It is for what is known to be a credential,
// such as the content of a password field. Under four bytes it is ignored.
func (s *Set) Learn(value string) {
	if s != nil && len(value) >= 4 {
		s.remember(&s.passwords, value)
	}
}

// LearnRequest learns the credentials in a request's URL, headers and body.
func (s *Set) LearnRequest(u *url.URL, h http.Header, body []byte) {
	if s == nil {
		return
	}
	s.learnURL(u)
	s.learnBody(h.Get("Content-Type"), body)
	for name, values := range h {
		for _, value := range values {
			switch strings.ToLower(name) {
			case "cookie":
				for cookie := range strings.SplitSeq(value, ";") {
					s.learnCookie(cookie)
				}
			case "authorization", "proxy-authorization":
				s.learnAuthorization(value)
			default:
				s.learnField(classify(name), value)
			}
		}
	}
}

// LearnResponse learns the credentials that a reply's headers hand out.
func (s *Set) LearnResponse(h http.Header) {
	if s == nil {
		return
	}
	for name, values := range h {
		for _, value := range values {
			switch strings.ToLower(name) {
			case "set-cookie":
				cookie, _, _ := strings.Cut(value, ";")
				s.learnCookie(cookie)
			case "location":
				if u, err := url.Parse(value); err == nil {
					s.learnURL(u)
				}
			default:
				s.learnField(classify(name), value)
			}
		}
	}
}

func (s *Set) learnURL(u *url.URL) {
	s.learnText(u.RawQuery)
	s.learnText(u.EscapedFragment())
	if value, ok := u.User.Password(); ok {
		s.learnField(password, value)
	}
	s.learnOAuthCode(u.RawQuery, 0)
}

// learnOAuthCode takes a query or a form. Beside a state, a code is OAuth's, whatever it looks like.
func (s *Set) learnOAuthCode(encoded string, shortestState int) {
	if !strings.Contains(encoded, "state=") {
		return
	}
	if values, _ := url.ParseQuery(encoded); len(values.Get("state")) >= shortestState { // what did parse still counts
		s.learnField(token, values.Get("code"))
	}
}

func (s *Set) learnBody(contentType string, body []byte) {
	if len(body) == 0 {
		return
	}
	if inflated, _ := inflate(body); len(inflated) > 0 {
		body = inflated
	}
	body = body[:min(len(body), maxBodyBytes)]
	mediaType, params, _ := mime.ParseMediaType(contentType)
	if mediaType != "multipart/form-data" {
		s.learnText(string(body))
		s.learnOAuthCode(string(body), 16) // longer than an address's state, or an order's
		return
	}
	parts := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
		if c := classify(part.FormName()); c != unknown && part.FileName() == "" {
			if value, err := io.ReadAll(part); err == nil {
				s.learnField(c, string(value))
			}
		}
	}
}

func (s *Set) learnText(text string) {
	for f := range fields(text) {
		s.learnField(f.class, f.value)
	}
}

func (s *Set) learnCookie(cookie string) {
	name, value, _ := strings.Cut(strings.TrimSpace(cookie), "=")
	if decoded, err := url.PathUnescape(value); err == nil {
		value = decoded
	}
	s.learnField(classifyCookie(name), strings.Trim(value, `"`))
}

func (s *Set) learnAuthorization(header string) {
	if user, value, ok := basicAuth(header); ok {
		s.learnField(userName, user)
		s.learnField(password, value)
	}
	if _, credential, ok := strings.Cut(header, " "); ok {
		header = credential
	}
	if len(header) >= 8 && !isCommon(header) && header != "undefined" {
		s.remember(&s.tokens, header)
	}
}

func (s *Set) learnField(c class, value string) {
	switch {
	case c == userName:
		s.remember(&s.userNames, value)
	case c < vague || s.isSettled(value) || !c.holds(value) || isPlaceholder(value):
	case c != password:
		s.remember(&s.tokens, value)
	case len(value) >= 6 && !strings.EqualFold(value, "password"):
		// A password such as "demo" is a word of the page as well. It is
		// masked only where its field's name stands beside it.
		s.remember(&s.passwords, value)
	}
}

// isSettled reports whether value is a known token or a user's name. It is the
// whole cost of the cookies that come with every request.
func (s *Set) isSettled(value string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tokens.recent[value] || s.userNames.has(value) && switches(value) < 5
}

func (s *Set) remember(m *memory, value string) {
	s.mu.RLock()
	seen := m.recent[value]
	s.mu.RUnlock()
	if seen || len(value) > maxLearntBytes {
		return
	}
	value = strings.Clone(value) // not a view of the whole body
	s.mu.Lock()
	defer s.mu.Unlock()
	known := m.has(value)
	switch forgot := m.add(value); {
	case m == &s.userNames:
	case forgot:
		s.learnt = index{}
		for _, kept := range []*memory{&s.passwords, &s.tokens} {
			for value := range kept.older {
				s.learnt.add(value, nil)
			}
			for value := range kept.recent {
				if !kept.older[value] {
					s.learnt.add(value, nil)
				}
			}
		}
	case !known:
		s.learnt.add(value, nil)
	}
}
