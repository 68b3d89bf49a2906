package model

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// minOutputTokens is the lowest that a refused cap is taken.
const minOutputTokens = 512

// manner is the way to ask a service so that it does not refuse. It starts at
// the most that the provider is known to take, and each refusal lowers it.
type manner struct {
	format      format
	temperature *float64
	images      bool
	// maxTokens, if set, lowers the cap on a reply.
	maxTokens int
	// completionTokens names the cap max_completion_tokens rather than max_tokens.
	completionTokens, capRenamed bool
	// alternate joins neighbouring messages of one role.
	alternate bool
	extras    map[string]any
}

// adapt changes the one thing in a call that the service most likely objected
// to, and says what; "" means that no change would help. Each change can be
// made only a few times, so asking again always comes to an end.
func (m *manner) adapt(sent call, f *failure) string {
	namesCap := f.says("max_tokens", "max_completion_tokens", "maxoutputtokens")
	capTooHigh := namesCap && f.says("too large", "range", "at most", "less than", "maximum allowed")
	kind := f.kind()
	// llama.cpp and some gateways report a bad parameter as their own fault.
	mayBeRefusal := kind == refused || kind == temporary && f.status == http.StatusInternalServerError

	switch {
	case capTooHigh && (mayBeRefusal || kind == contextFull) && sent.maxTokens > minOutputTokens:
		m.maxTokens = max(sent.maxTokens/2, minOutputTokens)
		return fmt.Sprintf("with replies of up to %d tokens", m.maxTokens)
	case !mayBeRefusal:
		return ""
	case sent.temperature != nil && f.says("temperature"):
		return m.dropTemperature()
	case namesCap && !m.capRenamed:
		m.completionTokens, m.capRenamed = !m.completionTokens, true
		return "with the other name for max_tokens"
	case sent.format != textFormat && f.says("response_format", "output_config", "json_object", "json mode", "schema", "grammar", "structured output"):
		return m.loosenFormat(sent.format)
	case sent.hasImage() && f.says("image", "vision", "multimodal", "multi-modal"):
		return m.dropImages()
	case !m.alternate && f.says("alternate", "successive"):
		m.alternate = true
		return "with joined messages"
	case kind == refused:
		return m.guess(sent)
	}
	return ""
}

// guess answers a refusal that names no parameter.
func (m *manner) guess(sent call) string {
	switch {
	case sent.extras != nil:
		m.extras = nil
		return "without " + strings.Join(slices.Sorted(maps.Keys(sent.extras)), " and ")
	case sent.hasImage():
		return m.dropImages()
	case sent.format != textFormat:
		return m.loosenFormat(sent.format)
	case sent.temperature != nil:
		return m.dropTemperature()
	}
	return ""
}

func (m *manner) dropTemperature() string {
	m.temperature = nil
	return "without a temperature"
}

func (m *manner) dropImages() string {
	m.images = false
	return "without images"
}

func (m *manner) loosenFormat(refused format) string {
	m.format = refused - 1
	if refused == schemaFormat {
		return "without the reply's schema"
	}
	return "without JSON mode"
}
