package notify

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
)

const maxURL = 2048

var errBadURL = fmt.Errorf("a notification's URL must start with https:// or http://, and have at most %d bytes", maxURL)

// Target is where messages go. Its URL and its Secret are credentials.
type Target struct {
	URL string `json:"url"`
	// Format is webhook (the default), slack, dingtalk, feishu or wecom.
	Format string `json:"format,omitempty"`
	// Secret signs: a webhook needs one, DingTalk and Feishu may have one.
	Secret string `json:"secret,omitempty"`
}

// A format is how one kind of target is spoken to.
type format struct {
	write func(*post, Message) error
	// read finds the error in a reply that is not a redirect or a server's fault. Without it, the status tells.
	read        func(status int, reply []byte) error
	checkSecret func(string) error
}

func formatNamed(name string) (format, error) {
	switch name {
	case "", "webhook":
		return format{write: writeWebhook, checkSecret: checkWebhookSecret}, nil
	case "slack":
		return format{writeSlack, readSlack, noSecret}, nil
	case "dingtalk":
		return format{writeDingTalk, dingTalkCodes.read, anySecret}, nil
	case "feishu":
		return format{writeFeishu, feishuCodes.read, anySecret}, nil
	case "wecom":
		return format{writeWeCom, weComCodes.read, noSecret}, nil
	}
	return format{}, fmt.Errorf("unknown notification format %.40q; use webhook, slack, dingtalk, feishu or wecom", name)
}

func anySecret(string) error { return nil }

func noSecret(secret string) error {
	if secret != "" {
		return errors.New("a bot of Slack or WeCom takes no secret: its URL is its credential")
	}
	return nil
}

func (t Target) parse() (*url.URL, format, error) {
	f, err := formatNamed(t.Format)
	if err != nil {
		return nil, f, err
	}
	u, err := url.Parse(t.URL)
	if err != nil || len(t.URL) > maxURL || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, f, errBadURL
	}
	return u, f, f.checkSecret(t.Secret)
}

// String names the format and the host, and is safe to show.
func (t Target) String() string {
	name := cmp.Or(t.Format, "webhook")
	if u, err := url.Parse(t.URL); err == nil && u.Host != "" {
		return name + " at " + u.Host
	}
	return name
}
