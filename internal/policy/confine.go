package policy

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/bridle-agent/bridle/internal/host"
)

// Confinement is for a job that comes from someone who may not open hosts. What
// the job names counts as named, but is open only if it would be anyway.
type Confinement struct {
	Open  []string // may have a private address, beside Allow and the file's hosts
	Only  []string // if not empty, all else is closed
	Asked []string // the job is refused if one of these, or of its URLs, is closed
}

// ErrClosed is wrapped by the error for a confined job, or a webhook, that names a closed host.
var ErrClosed = errors.New("the host is closed")

func (p *Policy) confine(c Config, file hostSettings) error {
	open, errOpen := host.ParseList(c.Confinement.Open)
	only, errOnly := host.ParseList(c.Confinement.Only)
	asked, errAsked := host.ParseList(c.Confinement.Asked)
	if err := errors.Join(errOpen, errOnly, errAsked); err != nil {
		return err
	}
	p.confined, p.opened, p.names = true, slices.Concat(p.only, open, patterns(file.Sites)), slices.Concat(p.names, only)
	for _, site := range slices.Concat(asked, only) {
		// What the server itself names need not be open: --site beside --allow is not.
		if v := p.Host(site.Name, site.Port); v.Decision != Allow && !slices.Contains(open, site) {
			return fmt.Errorf("%w: %s", ErrClosed, v.Grounds())
		}
	}
	p.narrowed = only
	starts := c.URLs
	if len(starts) == 0 { // beside a URL, one in the task may be only text to type
		starts = []string{FirstURL(c.Task)}
	}
	for _, address := range starts {
		if u := webURL(address); u != nil {
			if v := p.Host(u.Hostname(), Port(u)); v.Decision != Allow {
				return fmt.Errorf("%w: %s", ErrClosed, v.Grounds())
			}
		}
	}
	return nil
}

// Untrusted reports whether u's host is named only by a confined job, if at all.
func (p *Policy) Untrusted(u *url.URL) bool { return p.confined && !p.opened.MatchesURL(u) }

// FirstURL returns the scheme and host of the first URL in a task, or nothing.
func FirstURL(task string) string {
	urls, _ := hostsIn(task)
	for _, u := range urls {
		if _, err := host.FromURL(u); err == nil {
			return u.String()
		}
	}
	return ""
}
