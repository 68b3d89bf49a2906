package gate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/bridle-agent/bridle/internal/journal"
)

// Changed reports whether the write may have changed something, so that the work
// behind it must not be done again unasked.
func (w Write) Changed() bool { return w.State != Refused && !w.Incidental && !w.Repeatable }

// Changes gathers, from a journal's entries, the writes that may have changed
// something. An intent with no outcome is one whose state is Unknown.
// One journal may follow another.
type Changes struct {
	earlier []Write // of the journals before
	byID    map[int]Write
}

// Add takes the journal's next entry, of any kind.
func (c *Changes) Add(e journal.Entry) error {
	if e.Kind != journal.KindWriteIntent && e.Kind != journal.KindWriteOutcome {
		return nil
	}
	// An intent has the same names for what it knows of its write.
	entry := outcomeEntry{Write: Write{Step: e.Step, State: Unknown}}
	if err := json.Unmarshal(e.Data, &entry); err != nil {
		return fmt.Errorf("journal entry %d: %w", e.Seq, err)
	}
	if _, used := c.byID[entry.ID]; c.byID == nil || used && e.Kind == journal.KindWriteIntent {
		c.earlier, c.byID = c.List(), map[int]Write{}
	}
	c.byID[entry.ID] = entry.Write
	return nil
}

// List returns the changes so far, in order.
func (c *Changes) List() []Write {
	writes := c.earlier
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		if w := c.byID[id]; w.Changed() {
			writes = append(writes, w)
		}
	}
	return writes
}
