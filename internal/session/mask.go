package session

import (
	"net/http"
	"slices"

	"github.com/bridle-agent/bridle/internal/profile"
)

// maskForModel is applied to all text that a session hands out.
func (s *Session) maskForModel(text string) string {
	text = s.config.Secrets.Mask(text)
	if s.config.RedactForModel {
		text = s.config.Redactor.Redact(text)
	}
	return text
}

// maskForRecord is applied to all text that is kept, or shown to whoever watches.
func (s *Session) maskForRecord(text string) string {
	return s.config.Redactor.Redact(s.config.View.Mask(s.config.Secrets.Mask(text)))
}

// Mask takes secrets out of text from a Snapshot.
func (s *Session) Mask(text string) string { return s.config.Secrets.Mask(text) }

// SecretNames lists what may be typed as {{NAME}}.
func (s *Session) SecretNames() []string { return s.config.Secrets.Names() }

// restore undoes redaction in text that the model wrote.
func (s *Session) restore(text string) (string, error) {
	if !s.config.RedactForModel {
		return text, nil
	}
	return s.config.Redactor.Restore(text)
}

// reveal gives the real text for what the model wrote, to go to the site at address.
func (s *Session) reveal(text, address string) (revealed string, holdsSecret bool, err error) {
	if text, err = s.restore(text); err != nil {
		return "", false, err
	}
	revealed, err = s.config.Secrets.Expand(text, address)
	return revealed, revealed != text, err
}

// sensitive finds what no screenshot may show.
func (s *Session) sensitive(text string) [][2]int {
	return slices.Concat(s.config.Secrets.Find(text), s.config.Redactor.Find(text), s.config.View.Find(text))
}

// learn has the cookies of a profile masked before any page can echo one.
func (s *Session) learn(state *profile.State) {
	header := http.Header{}
	for _, cookie := range state.Cookies {
		header.Add("Set-Cookie", cookie.Name+"="+cookie.Value)
	}
	s.config.Secrets.LearnResponse(header)
}
