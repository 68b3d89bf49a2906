package model

import (
	"cmp"
	"math"
	"regexp"
	"sync"
)

// Price is what a model costs, in US dollars per million tokens.
type Price struct {
	Input  float64 `json:"input" yaml:"input"`
	Output float64 `json:"output" yaml:"output"`
	// CachedInput is the price of input read from the cache; zero means Input.
	CachedInput float64 `json:"cached_input,omitempty" yaml:"cached_input"`
}

// cacheWritePremium is what OpenAI and Anthropic add for input that they report
// as written to the cache.
const cacheWritePremium = 0.25

// listPrices are standard rates as published up to December 2026. A model whose
// rate changes with the hour or with a short prompt's length is left out.
var listPrices = map[string]Price{
	"openai/gpt-6.2-astra": {Input: 8, CachedInput: 0.40, Output: 40},
	"openai/gpt-6.2-sol":   {Input: 2, CachedInput: 0.10, Output: 10},
	"openai/gpt-6.1-terra": {Input: 1, CachedInput: 0.05, Output: 5},
	"openai/gpt-6.1-sol":   {Input: 2, CachedInput: 0.10, Output: 10},
	"openai/gpt-6-sol":     {Input: 2, CachedInput: 0.20, Output: 10},
	"openai/gpt-6-luna":    {Input: 0.10, CachedInput: 0.01, Output: 0.50},
	"openai/gpt-5.5":       {Input: 5, CachedInput: 0.50, Output: 30},
	"openai/gpt-5.4":       {Input: 2.50, CachedInput: 0.25, Output: 15},
	"openai/gpt-5.4-mini":  {Input: 0.75, CachedInput: 0.075, Output: 4.50},
	"openai/gpt-5.4-nano":  {Input: 0.20, CachedInput: 0.02, Output: 1.25},

	"anthropic/claude-fable-5-2":  {Input: 8, CachedInput: 0.20, Output: 40},
	"anthropic/claude-opus-5-5":   {Input: 4, CachedInput: 0.20, Output: 20},
	"anthropic/claude-opus-5":     {Input: 5, CachedInput: 0.50, Output: 25},
	"anthropic/claude-sonnet-5-5": {Input: 2, CachedInput: 0.10, Output: 10},
	"anthropic/claude-sonnet-5":   {Input: 2, CachedInput: 0.20, Output: 10},
}

// listPrice finds a model or a dated snapshot of it. A name that merely starts
// the same is another model, at another price.
func listPrice(provider, model string) *Price {
	model = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`).ReplaceAllString(model, "")
	if price, ok := listPrices[provider+"/"+model]; ok {
		return &price
	}
	return nil
}

func (p Price) valid() bool {
	return isAmount(p.Input) && isAmount(p.Output) && isAmount(p.CachedInput)
}

func isAmount(usd float64) bool { return usd >= 0 && !math.IsInf(usd, 0) }

func (p Price) of(a answer) *float64 {
	u := a.Usage
	input := float64(u.InputTokens-u.CachedTokens) + float64(a.cacheWriteTokens)*cacheWritePremium
	return new((input*p.Input + float64(u.CachedTokens)*cmp.Or(p.CachedInput, p.Input) + float64(u.OutputTokens)*p.Output) / 1e6)
}

// meter prices one model's replies: by the user's price, else by what the
// service reports, else by the list price.
type meter struct {
	price *Price
	fixed bool

	mu sync.Mutex
	// reported is whether the last reply gave its cost, and perToken its average.
	reported bool
	perToken *float64
}

func (m *meter) fixPrice(price Price) { m.price, m.fixed = &price, true }

func (m *meter) priced() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.price != nil || m.reported
}

func (m *meter) cost(a answer) *float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reported, m.perToken = a.Usage.CostUSD != nil, nil
	switch {
	case m.reported && !m.fixed:
		m.perToken = new(*a.Usage.CostUSD / float64(max(a.Usage.InputTokens+a.Usage.OutputTokens, 1)))
		return a.Usage.CostUSD
	case m.price != nil:
		return m.price.of(a)
	}
	return nil
}

func (m *meter) estimate(inputTokens int) *float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.perToken != nil:
		return new(*m.perToken * float64(inputTokens))
	case m.price != nil:
		return new(m.price.Input * float64(inputTokens) / 1e6)
	}
	return nil
}
