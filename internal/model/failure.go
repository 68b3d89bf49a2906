package model

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

// maxDetail is how many characters of a service's own words an error repeats.
const maxDetail = 300

// failureKind says what can be done about a failure.
type failureKind int

const (
	temporary failureKind = iota + 1 // try again
	refused                          // ask differently
	contextFull
	badKey
	unknownModel
	noCredit
	permanent
)

// failure is a call that brought no usable reply.
type failure struct {
	// status is the HTTP status; 0 when there was no reply, or it was no error.
	status int
	// message is for the user; body is all that the service said, in lower case.
	message, body string
	retryAfter    time.Duration
	// known, if set, is the kind; otherwise status and body tell.
	known failureKind
}

func (f *failure) Error() string { return f.message }

// newFailure reads an error reply. Services nest the message in several ways.
func newFailure(status int, header http.Header, body []byte) *failure {
	f := &failure{status: status, message: string(body), body: strings.ToLower(string(body)), retryAfter: retryAfter(header)}
	for _, path := range []string{"error.message", "0.error.message", "error", "message", "detail"} {
		if found := gjson.GetBytes(body, path); found.Type == gjson.String && found.Str != "" {
			f.message = found.Str
			break
		}
	}
	for _, path := range []string{"error.details", "0.error.details"} { // Gemini sends no Retry-After
		if delay, err := time.ParseDuration(gjson.GetBytes(body, path+".#(retryDelay).retryDelay").Str); err == nil {
			f.retryAfter = max(f.retryAfter, delay)
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		f.message, f.body = "", "" // a gateway's HTML page adds nothing to its status
	}
	return f
}

// asFailure also classes errors that came with no reply.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{known: temporary, message: err.Error()}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		f.message = withURL.Err.Error()
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.known = permanent
	}
	return f
}

func (f *failure) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.body, phrase) })
}

func (f *failure) kind() failureKind {
	switch {
	case f.known != 0:
		return f.known
	case f.says("error-code#token-limit"): // DashScope's limit per minute, in the words of OpenAI's empty account
		return temporary
	case f.status == http.StatusPaymentRequired,
		f.says("insufficient_quota", "credit balance", "api usage limits", "spend_limit", "arrearage", "budget_exceeded"):
		return noCredit
	case f.status == http.StatusTooManyRequests:
		return temporary
	case f.saysContextFull():
		return contextFull
	case f.status == http.StatusUnauthorized, f.says("api key not valid", "valid api key", "invalid_api_key"):
		return badKey
	case f.status == http.StatusRequestTimeout, f.status == http.StatusConflict, f.status >= http.StatusInternalServerError:
		return temporary
	case f.status == http.StatusNotFound && f.says("no endpoints found that"): // OpenRouter, of a feature
		return refused
	case f.status == http.StatusNotFound, f.says("model_not_found", "model not exist", "invalid model", "not a valid model", "supported api model names"):
		return unknownModel
	case f.says("content_filter", "content_policy", "data_inspection_failed"):
		return permanent
	case f.status == http.StatusBadRequest, f.status == http.StatusUnprocessableEntity:
		return refused
	}
	return permanent
}

func (f *failure) saysContextFull() bool {
	return f.status == http.StatusRequestEntityTooLarge ||
		f.says("input token count") && f.says("exceeds") ||
		f.says("maximum context length", "context_length_exceeded", "range of input length should be", "prompt is too long",
			"exceed_context_size_error", "exceeds the context", "exceeds the available context", "exceed context limit",
			"longer than the context length", "longer than the model's context length", "input tokens exceed", "contextwindowexceeded")
}

// retryAfter reads how long a service asks to be left alone.
func retryAfter(header http.Header) time.Duration {
	const longest = 24 * time.Hour
	number := func(name string, unit time.Duration) time.Duration {
		if n, err := strconv.ParseFloat(header.Get(name), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(unit), float64(longest)))
		}
		return 0
	}
	if d := number("Retry-After-Ms", time.Millisecond); d > 0 {
		return d
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(at), 0), longest)
	}
	return number("Retry-After", time.Second)
}

// explain turns a failure into one line that says what to do next.
func (e *endpoint) explain(f *failure, tries int) error {
	detail := f.message
	if e.address.key != "" {
		detail = strings.ReplaceAll(detail, e.address.key, "[key]")
	}
	detail = printable(detail)
	if f.status != 0 {
		detail = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.status, detail), ": ")
	}

	p, host := e.provider, e.address.host()
	switch kind := f.kind(); {
	case kind == contextFull:
		return fmt.Errorf("%s: %w (%s)", e.name, ErrContextFull, detail)
	case p.protocol == llamaProtocol: // there is no key or URL to check
	case kind == badKey:
		return fmt.Errorf("%s: %s refused the key (%s); check %s", e.name, host, detail, p.keyVars[0])
	case kind == unknownModel:
		return fmt.Errorf("%s: %s has no such model (%s); check its name, and %s if you set it", e.name, host, detail, p.urlVars[0])
	case kind == noCredit:
		return fmt.Errorf("%s: the account is out of credit (%s); add some, or choose another model", e.name, detail)
	case f.retryAfter > maxRetryAfter:
		return fmt.Errorf("%s: %s asks for a pause of %v (%s); try later, or set a fallback model", e.name, host, f.retryAfter.Round(time.Second), detail)
	case tries > 1:
		return fmt.Errorf("%s: %s failed %d times (%s)", e.name, host, tries, detail)
	}
	return fmt.Errorf("%s: %s", e.name, detail)
}

// printable makes a service's words one short line that is safe on a terminal.
func printable(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxDetail {
		return string(line[:maxDetail]) + "…"
	}
	return string(line)
}
