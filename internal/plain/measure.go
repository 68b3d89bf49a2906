package plain

import "fmt"

// MaxDepth bounds the nesting of files, schemas and data. Much that walks them takes the square of it.
const MaxDepth = 100

// ErrTooDeep is the error for what passes MaxDepth.
var ErrTooDeep = fmt.Errorf("it is nested over %d levels deep", MaxDepth)

// Measure returns how deep JSON is nested and about how many values it has, without decoding it.
func Measure(text []byte) (depth, values int) {
	level, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			level++
			depth, values = max(depth, level), values+1
		case c == ']' || c == '}':
			level--
		case c == ',':
			values++
		}
	}
	return depth, values + 1
}
