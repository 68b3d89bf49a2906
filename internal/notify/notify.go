// Package notify posts a message to a signed webhook or to a chat's bot. It makes one
// attempt, and says whether another is worth making.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/host"
	"github.com/bridle-agent/bridle/internal/policy"
)

const (
	attemptTime = 15 * time.Second // the least that Standard Webhooks advises
	maxReply    = 64 << 10
	maxWait     = time.Hour
)

// Message is one thing that happened. Title and Text may come from a page.
type Message struct {
	// ID is the same in each attempt, so that a receiver can drop repeats.
	ID string
	// Type is such as "run.succeeded".
	Type string
	Time time.Time
	// Title, Text and Link are for a chat. Link is trusted.
	Title, Text, Link string
	// Data is for a webhook.
	Data any
}

// Sender reaches the targets that a policy lets a browser reach.
type Sender struct {
	gate      hostRules
	transport http.RoundTripper
}

// NewSender returns a Sender that also trusts the authorities in the PEM files cas.
func NewSender(rules *policy.Policy, cas []string) (*Sender, error) {
	gate := hostRules{rules}
	transport, err := egress.Guarded(egress.Config{CAs: cas}, gate)
	if err != nil {
		return nil, err
	}
	return &Sender{gate, transport}, nil
}

// Check refuses a target that is malformed or whose host is closed. It looks nothing up.
func (s *Sender) Check(target Target) error {
	u, _, err := target.parse()
	if err != nil {
		return err
	}
	name, port, err := host.Of(u)
	if err == nil {
		_, err = s.gate.Host(context.Background(), name, port)
	}
	if err != nil {
		return fmt.Errorf("cannot notify %s: %w", target, err)
	}
	return nil
}

// Send makes one attempt. See [Retry] for its error, which holds no credential.
func (s *Sender) Send(ctx context.Context, target Target, message Message) error {
	u, format, err := target.parse()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	p := &post{url: u, header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Bridle"}}, secret: target.Secret, at: time.Now()}
	if err = format.write(p, message); err == nil {
		err = s.deliver(ctx, p, format)
	}
	if err != nil {
		return fmt.Errorf("cannot notify %s: %w", target, err)
	}
	return nil
}

// post is a request that a format fills in.
type post struct {
	url    *url.URL
	header http.Header
	body   []byte
	secret string
	at     time.Time
}

func (p *post) setBody(value any) (err error) {
	p.body, err = json.Marshal(value)
	return err
}

func (s *Sender) deliver(ctx context.Context, p *post, format format) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url.String(), bytes.NewReader(p.body))
	if err != nil {
		return errBadURL
	}
	request.Header = p.header
	if password, has := p.url.User.Password(); has {
		request.SetBasicAuth(p.url.User.Username(), password)
	}
	response, err := s.transport.RoundTrip(request)
	if egress.IsRefusal(err) {
		return err
	} else if err != nil {
		return passing{error: err}
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil && format.read != nil {
		return passing{error: err}
	}

	status := fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch code := response.StatusCode; {
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code >= 500:
		return passing{status, retryAfter(response.Header.Get("Retry-After"))}
	case code/100 == 3:
		return fmt.Errorf("%w, and redirects are not followed; give the final URL", status)
	case format.read != nil:
		return format.read(code, reply)
	case code/100 == 2:
		return nil
	case code == http.StatusGone:
		return status
	default: // Standard Webhooks retries all else, as a receiver may be mended meanwhile
		return passing{error: status}
	}
}

// passing is a failure that may be over by the next attempt.
type passing struct {
	error
	after time.Duration
}

func (p passing) Unwrap() error { return p.error }

// Retry reports whether an attempt that ended in err is worth making again, and how long the target asks to be left alone.
func Retry(err error) (after time.Duration, ok bool) {
	p, ok := errors.AsType[passing](err)
	return p.after, ok
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxWait)
	}
	at, _ := http.ParseTime(header)
	return min(max(time.Until(at), 0), maxWait)
}

// hostRules is a policy with nobody to ask.
type hostRules struct{ rules *policy.Policy }

func (h hostRules) Host(_ context.Context, name string, port int) (passThrough bool, err error) {
	return false, refusal(h.rules.Host(name, port))
}

func (h hostRules) Address(_ context.Context, name string, addr netip.AddrPort) error {
	return refusal(h.rules.Address(name, addr, false))
}

func refusal(v policy.Verdict) error {
	if v.Decision == policy.Allow {
		return nil
	}
	return fmt.Errorf("%w: %s", policy.ErrClosed, v.Grounds())
}
