package bridle

import (
	"cmp"
	"errors"

	"github.com/bridle-agent/bridle/internal/sandbox"
	"github.com/bridle-agent/bridle/internal/session"
)

const maxParallel = 64

// Pool keeps sandboxes warm for the runs whose Config names it. A warm sandbox has no
// network, login or file until a run takes it, and is never given to a second run.
// One that dies or hangs while it waits is replaced. A nil *Pool is an empty one.
type Pool struct {
	warm *sandbox.Pool
}

type (
	// PoolSize is the Min and Max of sandboxes that wait. Beyond Min, those in use count towards Max too.
	PoolSize = sandbox.PoolSize
	// PoolStats counts the sandboxes that are Warm, Starting and InUse, and a pool's Hits, Misses, Replaced and Failures.
	PoolStats = sandbox.PoolStats
)

// DefaultPoolSize is 3 to 20, or as many as a smaller machine has room for.
func DefaultPoolSize() PoolSize { return sandbox.DefaultPoolSize() }

// NewPool keeps size sandboxes ready, with cfg's Sandbox and Browser. A run with others starts its own.
func NewPool(size int, cfg Config) (*Pool, error) {
	return NewElasticPool(PoolSize{Min: size, Max: size}, cfg)
}

// NewElasticPool is [NewPool] for a load that varies. It grows when runs are expected or find
// no sandbox, and ends those above the minimum that have waited for a minute.
func NewElasticPool(size PoolSize, cfg Config) (*Pool, error) {
	if cfg.Sandbox.IsRemote() {
		return nil, errors.New("a browser that Bridle does not start cannot be pooled")
	}
	if err := cmp.Or(
		within("the number of warm sandboxes", size.Max, 1, maxParallel),
		within("the least number of warm sandboxes", size.Min, 0, size.Max),
		cfg.Browser.Validate(), cfg.Sandbox.Validate(),
	); err != nil {
		return nil, err
	}
	return &Pool{session.NewPool(session.Config{Sandbox: cfg.Sandbox, Browser: cfg.Browser}, size)}, nil
}

// Expect says how many runs wait in a queue, so that their sandboxes start ahead of them.
func (p *Pool) Expect(runs int) { p.sandboxes().Expect(runs) }

// Stats returns the pool's state.
func (p *Pool) Stats() PoolStats { return p.sandboxes().Stats() }

// Close ends the sandboxes that no run has taken. Later runs start their own.
func (p *Pool) Close() { p.sandboxes().Close() }

func (p *Pool) sandboxes() *sandbox.Pool {
	if p == nil {
		return nil
	}
	return p.warm
}
