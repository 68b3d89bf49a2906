package api

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/bridle-agent/bridle/internal/service"
)

// metrics is a prometheus.Collector of the service's own counts, read at each scrape.
type metrics struct {
	service  *service.Service
	registry *prometheus.Registry
	requests *prometheus.CounterVec
}

func newMetrics(svc *service.Service) *metrics {
	m := &metrics{service: svc, registry: prometheus.NewRegistry(), requests: prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "bridle_http_requests_total", Help: "Calls of this node's routes."}, []string{"route", "status"})}
	m.registry.MustRegister(m, m.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Describe says nothing, which Prometheus calls an unchecked collector.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	now, err := m.service.Metrics(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("bridle_"+name, help, nil, labels), kind, value)
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	pool := now.Node.Pool

	for status, n := range map[string]int{"queued": now.Queued, "running": now.Running, "waiting": now.Waiting} {
		emit(gauge, "runs", "Runs that have not ended, on all nodes.", float64(n), prometheus.Labels{"status": status})
	}
	emit(gauge, "oldest_queued_seconds", "How long the oldest queued run has waited.", now.OldestQueued.Seconds(), nil)
	emit(gauge, "nodes", "Live nodes.", float64(now.Nodes), nil)
	emit(gauge, "slots", "Browsers that this node may run at once.", float64(now.Node.Slots), nil)
	emit(gauge, "slots_busy", "Browsers that this node runs.", float64(now.Node.Busy), nil)
	for state, n := range map[string]int{"warm": pool.Warm, "starting": pool.Starting, "in_use": pool.InUse} {
		emit(gauge, "pool_sandboxes", "Sandboxes of this node's pool.", float64(n), prometheus.Labels{"state": state})
	}
	for event, n := range map[string]int64{"hit": pool.Hits, "miss": pool.Misses, "replaced": pool.Replaced, "failure": pool.Failures} {
		emit(counter, "pool_events_total", "What happened in this node's pool.", float64(n), prometheus.Labels{"event": event})
	}
	for status, n := range now.Ended {
		emit(counter, "runs_ended_total", "Runs that ended on this node.", float64(n), prometheus.Labels{"status": string(status)})
	}
	emit(counter, "run_seconds_total", "Time that those runs took.", now.RunSeconds, nil)
	emit(counter, "queue_seconds_total", "Time that those runs were queued.", now.QueueSeconds, nil)
	emit(counter, "tokens_total", "Model tokens that those runs spent.", float64(now.Tokens), nil)
	emit(counter, "cost_usd_total", "What those runs cost, where the price is known.", now.CostUSD, nil)
	emit(counter, "retries_total", "Runs that this node tried again.", float64(now.Retries), nil)
	emit(counter, "recovered_total", "Runs that this node took from a dead one.", float64(now.Recovered), nil)
}
