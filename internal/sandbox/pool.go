package sandbox

import (
	"context"
	"reflect"
	"runtime"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// PoolSize bounds how many sandboxes wait. Beyond Min, those in use count towards Max too.
type PoolSize struct{ Min, Max int }

// PoolStats is a pool's state, and its counts since it began.
type PoolStats struct {
	Min      int `json:"min"`
	Max      int `json:"max"`
	Warm     int `json:"warm"`
	Starting int `json:"starting"`
	InUse    int `json:"in_use"`
	// Hits counts the runs that found a warm sandbox, and Misses those that waited for one to start.
	Hits   int64 `json:"hits"`
	Misses int64 `json:"misses"`
	// Replaced counts the sandboxes that died or hung while they waited.
	Replaced int64 `json:"replaced"`
	// Failures counts the starts that failed. LastError is cleared by one that works.
	Failures  int64  `json:"failures"`
	LastError string `json:"last_error,omitempty"`
}

// Fit does for a new sandbox all that can be done before its run is known.
type Fit func(context.Context, *Sandbox) (Fitting, error)

// Fitting is what a Fit has set up.
type Fitting interface {
	// Tab is nil once it has died.
	Tab() *cdp.Session
}

// Fitting returns what the sandbox's pool has set up in it, or nil.
func (s *Sandbox) Fitting() Fitting { return s.fitting }

// pace is how often a pool acts. Tests hurry it.
type pace struct {
	check     time.Duration // between health checks, and between tries of a start that fails
	idle      time.Duration // until a sandbox that nobody needs is ended
	headStart time.Duration // for which a run has the processors before its sandbox is replaced
}

// Pool keeps sandboxes started, so that a run need not wait for one. It hands
// each out once, and never takes one back. A nil *Pool is an empty one.
//
// Each sandbox has a keeper, a goroutine that ends when it has handed one over.
type Pool struct {
	config  Config
	fit     Fit
	pace    pace
	ctx     context.Context
	stop    context.CancelFunc
	ready   chan *Sandbox // nil is a start that failed
	lanes   chan struct{} // bounds the starts under way
	keepers sync.WaitGroup

	mu        sync.Mutex
	stats     PoolStats
	unclaimed int // keepers that no run waits for
	waiting   int // runs that wait for a keeper
	queued    int
	missed    int // lately
	lastMiss  time.Time
}

// NewPool returns at once, and from then on has sandboxes ready or starting.
func NewPool(config Config, size PoolSize, fit Fit) *Pool {
	return newPool(config, size, fit, pace{check: 10 * time.Second, idle: time.Minute, headStart: time.Second})
}

func newPool(config Config, size PoolSize, fit Fit, pace pace) *Pool {
	p := &Pool{
		config: config, fit: fit, pace: pace, stats: PoolStats{Min: size.Min, Max: size.Max},
		ready: make(chan *Sandbox), lanes: make(chan struct{}, max(2, runtime.NumCPU()/2)),
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.locked(p.fill)
	return p
}

// DefaultPoolSize is 3 to 20, or as many as a smaller machine has room for.
func DefaultPoolSize() PoolSize {
	most := min(20, 4*runtime.GOMAXPROCS(0))
	if memory := totalMemory(); memory > 0 {
		most = max(1, min(most, int(memory/(512*mib))))
	}
	return PoolSize{Min: min(3, most), Max: most}
}

func (p *Pool) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// wanted is how many sandboxes should wait.
func (p *Pool) wanted() int {
	if time.Since(p.lastMiss) > p.pace.idle {
		p.missed = 0
	}
	demand := max(p.queued, p.stats.Min+p.missed)
	return max(p.stats.Min, min(demand, p.stats.Max-p.stats.InUse-p.waiting))
}

func (p *Pool) fill() {
	for ; p.ctx.Err() == nil && p.unclaimed < p.wanted(); p.unclaimed++ {
		p.keepers.Go(p.keep)
	}
}

// Expect says how many runs wait in a queue.
func (p *Pool) Expect(runs int) {
	if p == nil {
		return
	}
	p.locked(func() {
		// A run that is only passing through the queue is no cause to cut another's head start.
		if p.queued = runs; runs > p.unclaimed {
			p.fill()
		}
	})
}

// Start is the function [Start], but gives a sandbox of the pool if that has the same config.
func (p *Pool) Start(ctx context.Context, config Config) (s *Sandbox, err error) {
	if p == nil || !reflect.DeepEqual(config, p.config) {
		return Start(ctx, config)
	}
	for s = p.take(ctx); s != nil && s.liveTab() == nil; s = p.take(ctx) {
		p.locked(func() { p.stats.Replaced++ })
		_ = s.Close() // it broke since its last check
	}
	if s == nil {
		if s, err = Start(ctx, config); err != nil {
			return nil, err
		}
	}
	p.locked(func() { p.stats.InUse++ })
	refill := time.AfterFunc(p.pace.headStart, func() { p.locked(p.fill) })
	s.closed = func() {
		refill.Stop()
		p.locked(func() { p.stats.InUse--; p.fill() })
	}
	return s, nil
}

// take returns a sandbox that is warm or on its way, or nil.
func (p *Pool) take(ctx context.Context) (s *Sandbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stats.Warm > p.waiting {
		p.stats.Hits++
	} else {
		p.stats.Misses++
		p.missed, p.lastMiss = p.missed+1, time.Now()
	}
	if p.unclaimed == 0 {
		return nil
	}
	p.unclaimed--
	p.waiting++
	p.mu.Unlock()
	served := false
	select {
	case s, served = <-p.ready:
	case <-ctx.Done():
	case <-p.ctx.Done():
	}
	p.mu.Lock()
	p.waiting--
	if !served {
		p.unclaimed++
	} else if s != nil {
		p.stats.Warm--
	}
	return s
}

// Stats returns the pool's state.
func (p *Pool) Stats() (stats PoolStats) {
	if p != nil {
		p.locked(func() { stats = p.stats })
	}
	return stats
}

// Close ends the sandboxes that nobody took.
func (p *Pool) Close() {
	if p != nil {
		p.locked(p.stop)
		p.keepers.Wait()
	}
}
