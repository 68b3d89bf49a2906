package session

import "github.com/bridle-agent/bridle/internal/diagnostics"

// Diagnostics says what to leave in the run's folder besides the journal.
type Diagnostics = diagnostics.Kinds

func (s *Session) newRecorder() *diagnostics.Recorder {
	return diagnostics.New(diagnostics.Config{
		Kinds: s.config.Diagnostics, Dir: s.config.Dir, Mask: s.maskForRecord, Private: s.config.View.Private, Film: s.config.View.Record,
	})
}
