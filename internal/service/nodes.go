package service

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/store"
)

const (
	beatInterval = 2 * time.Second
	// After the database was out of reach, the other nodes get this long to be heard from again.
	outageGrace = 8 * time.Second
	// A node on which this many attempts in a row broke leaves the work to the others for a while.
	mostFailures = 3
	restTime     = 30 * time.Second
)

// The states of a node.
const (
	nodeReady    = "ready"
	nodeResting  = "resting"
	nodeDraining = "draining"
)

// Node is one process of the service.
type Node struct {
	ID      string           `json:"node_id"`
	Address string           `json:"address"`
	Version string           `json:"version"`
	State   string           `json:"state" enum:"ready,resting,draining"`
	Slots   int              `json:"slots"`
	Busy    int              `json:"busy"`
	Pool    bridle.PoolStats `json:"pool"`
	Started time.Time        `json:"started"`
}

// Self returns this node as it is now.
func (s *Service) Self() Node {
	n := Node{s.id, s.cfg.Address, bridle.Version(), nodeReady, s.cfg.Slots, len(s.slots), s.cfg.Run.Pool.Stats(), s.started}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		n.State = nodeDraining
	} else if !s.alone && time.Now().Before(s.restUntil) {
		n.State = nodeResting
	}
	return n
}

// Nodes returns the live nodes, each as of its last heartbeat.
func (s *Service) Nodes(ctx context.Context) ([]Node, error) {
	live, _, err := s.nodes(ctx)
	return live, err
}

// Node returns a live node.
func (s *Service) Node(ctx context.Context, id string) (Node, error) {
	live, err := s.Nodes(ctx)
	if i := slices.IndexFunc(live, func(n Node) bool { return n.ID == id }); i >= 0 {
		return live[i], nil
	} else if err == nil {
		err = missing(ErrNotFound, "node", id)
	}
	return Node{}, err
}

func (s *Service) nodes(ctx context.Context) (live []Node, dead []string, err error) {
	rows, err := s.db.Nodes(ctx)
	for _, row := range rows {
		n := Node{ID: row.ID, Address: row.Address}
		switch _ = json.Unmarshal(row.Report, &n); { // a later Bridle may report otherwise
		case row.ID == s.id:
			live = append(live, s.Self())
		case row.Alive:
			live = append(live, n)
		default:
			dead = append(dead, row.ID)
		}
	}
	return live, dead, err
}

func (s *Service) beat(ctx context.Context) error {
	return s.db.Beat(ctx, store.Node{ID: s.id, Address: s.cfg.Address, Report: encode(s.Self()), Alive: true})
}

// watchNodes returns the chore that fits this node to the others and to the queue, and rescues the jobs of dead ones.
func (s *Service) watchNodes() func(context.Context) error {
	var width int
	var steadyFrom time.Time
	lastLook := time.Now()
	return func(ctx context.Context) error {
		live, dead, err := s.nodes(ctx)
		if err != nil {
			return err
		}
		if time.Since(lastLook) > 2*beatInterval {
			steadyFrom = time.Now().Add(outageGrace)
		}
		lastLook = time.Now()

		widest, others := s.cfg.Slots, 0
		for _, n := range live {
			if widest = max(widest, n.Slots); n.ID != s.id && n.Slots > 0 && n.State == nodeReady {
				others++
			}
		}
		s.mu.Lock()
		s.alone = others == 0
		s.mu.Unlock()
		s.listen()
		if widest != width {
			if err := s.setWidth(widest, dbos.QueueConflictAlwaysUpdate); err != nil {
				return err
			}
			width = widest
		}
		_, queued, err := s.db.Queued(ctx, "")
		if s.wantsRuns() {
			s.cfg.Run.Pool.Expect((queued + others) / (others + 1))
		}
		if err != nil || len(dead) == 0 || time.Now().Before(steadyFrom) {
			return err
		}
		if err := s.rescue(dead...); err != nil {
			return err
		}
		return s.db.ForgetNodes(ctx, dead)
	}
}
