package yamlfile

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/bridle-agent/bridle/internal/plain"
)

// What a file may come to, with its aliases written out.
const (
	maxValues   = 100_000
	maxExpanded = 4 << 20
)

// size adds up a file's values and text, and stops at the first limit.
type size struct {
	what, file    string
	values, bytes int
}

func (s *size) add(n *yaml.Node, depth int) error {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	s.values, s.bytes = s.values+1, s.bytes+len(n.Value)
	switch {
	case s.values > maxValues:
		return fmt.Errorf("%s:%d: the %s has over %d values", s.file, line, s.what, maxValues)
	case s.bytes > maxExpanded:
		return fmt.Errorf("%s:%d: the %s comes to over %d MiB of text", s.file, line, s.what, maxExpanded>>20)
	case depth >= plain.MaxDepth && n.Kind != yaml.ScalarNode:
		return fmt.Errorf("%s:%d: %w", s.file, line, plain.ErrTooDeep)
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			s.values-- // a key is no value
		}
		if err := s.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
