package markdown

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

// tidy removes what no reader sees or wants from below n, and leaves text,
// addresses and code languages safe to print.
func tidy(n *html.Node, base *url.URL) {
	for _, child := range dom.AllChildNodes(n) {
		switch {
		case child.Type == html.TextNode:
			child.Data = printable(child.Data)
		case child.Type != html.ElementNode, isUnread(child), isPermalink(child):
			n.RemoveChild(child)
		default:
			tidy(child, base)
			tidyElement(child, base)
		}
	}
}

// maxIndents bounds the lists and quotations within one another: each puts its mark on every line inside it.
const maxIndents = 16

func flatten(n *html.Node, indents int) {
	if n.Type == html.ElementNode && slices.Contains([]string{"blockquote", "ul", "ol"}, n.Data) {
		if indents++; indents > maxIndents {
			n.Data = "div"
		}
	}
	for child := range n.ChildNodes() {
		flatten(child, indents)
	}
}

func isUnread(n *html.Node) bool {
	switch n.Data {
	case "head", "script", "style", "template", "noscript", "datalist", "input", "textarea", "title", "desc":
		return true
	case "option":
		return !has(n, "selected")
	}
	return has(n, "hidden")
}

// isPermalink reports whether n is the sign beside a heading that links to it.
func isPermalink(n *html.Node) bool {
	if n.Data != "a" || !strings.Contains(attr(n, "href"), "#") {
		return false
	}
	return slices.Contains([]string{"¶", "#", "§", "🔗", "⚓"}, strings.TrimSpace(dom.CollectText(n)))
}

func tidyElement(n *html.Node, base *url.URL) {
	switch n.Data {
	case "a":
		href := absolute(base, attr(n, "href"))
		if label := printable(attr(n, "aria-label")); href != "" && label != "" && isBlank(n) {
			n.AppendChild(textNode(label))
		}
		n.Attr = []html.Attribute{{Key: "href", Val: href}, {Key: "class", Val: attr(n, "class")}, {Key: "role", Val: attr(n, "role")}}
	case "img":
		src, alt := absolute(base, attr(n, "src")), strings.Join(strings.Fields(printable(attr(n, "alt"))), " ")
		if src == "" || alt == "" {
			// Without an address only the words are left; without words it is decoration.
			dom.ReplaceNode(n, textNode(alt))
			return
		}
		n.Attr = []html.Attribute{{Key: "src", Val: src}, {Key: "alt", Val: altText(alt)}}
	case "pre":
		setLanguage(n)
	case "button", "select", "label":
		// Style sheets space these apart; their words would run together.
		n.Parent.InsertBefore(textNode(" "), n)
		n.Parent.InsertBefore(textNode(" "), n.NextSibling)
	}
}

// absolute resolves ref. It gives "" for an address that leads nowhere a
// reader could follow, such as a script or inline data.
func absolute(base *url.URL, ref string) string {
	ref = strings.TrimSpace(printable(ref))
	if ref == "" || ref == "#" {
		return ""
	}
	u, err := base.Parse(ref)
	if err != nil || !slices.Contains([]string{"", "http", "https", "ftp", "mailto", "tel"}, u.Scheme) {
		return ""
	}
	return u.String()
}

// altText drops the characters with which alternative text could end its
// image early; the converter escapes only brackets there.
func altText(alt string) string {
	return strings.NewReplacer(`\`, "", "`", "'", "<", "&lt;").Replace(alt)
}

// setLanguage moves a code block's language to where the converter reads it.
// Highlighters name it on the code, on the block, or on one of two wrappers.
func setLanguage(pre *html.Node) {
	holders := dom.FindAllNodes(pre, func(n *html.Node) bool { return n.Data == "code" })
	inner := len(holders)
	for n := pre; n != nil && len(holders) < inner+3; n = n.Parent {
		holders = append(holders, n)
	}
	language := ""
	for _, n := range slices.Backward(holders) {
		if name := languageOf(n); name != "" {
			language = "language-" + name
		}
	}
	for _, n := range holders[:inner] {
		n.Attr = nil
	}
	pre.Attr = []html.Attribute{{Key: "class", Val: language}}
}

func languageOf(n *html.Node) string {
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+#-", r)
	}
	for class := range strings.FieldsSeq(attr(n, "class")) {
		for _, prefix := range []string{"language-", "lang-", "highlight-source-", "highlight-"} {
			if name, ok := strings.CutPrefix(class, prefix); ok && name != "default" && !strings.ContainsFunc(name, unfit) {
				return name
			}
		}
	}
	return ""
}

// printable drops control characters, which a terminal would obey, and the
// private-use characters of icon fonts.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\u00a0':
			return ' '
		case unicode.IsControl(r), r == '\u00ad', r == '\u200b', r == '\ufeff',
			r >= 0x2000 && unicode.In(r, unicode.Co, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text)
}

func isBlank(n *html.Node) bool {
	for d := range n.Descendants() {
		if d.Type == html.ElementNode && d.Data == "img" || d.Type == html.TextNode && strings.TrimSpace(d.Data) != "" {
			return false
		}
	}
	return true
}

func attr(n *html.Node, key string) string { return dom.GetAttributeOr(n, key, "") }

func has(n *html.Node, key string) bool {
	_, ok := dom.GetAttribute(n, key)
	return ok
}

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }
