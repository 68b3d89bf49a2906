package plain

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzMeasure(f *testing.F) {
	f.Add([]byte(`{"a\\":["]\"[,",{},[[1,2]]]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		depth, values := Measure(text)
		if !json.Valid(text) {
			return
		}
		decoder, level, deepest, tokens := json.NewDecoder(bytes.NewReader(text)), 0, 0, 0
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch tokens++; token {
			case json.Delim('['), json.Delim('{'):
				level++
			case json.Delim(']'), json.Delim('}'):
				level--
			}
			deepest = max(deepest, level)
		}
		if depth != deepest || values > tokens || values < tokens/3 {
			t.Errorf("%d deep with %d values; the decoder saw %d deep and %d tokens", depth, values, deepest, tokens)
		}
	})
}
