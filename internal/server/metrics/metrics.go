// Package metrics writes the store in Prometheus's text format.
//
// The series of objects are kept as text until they change: a client_golang collector would allocate, check
// and sort each of them on every scrape. The service's own few series do go through a registry.
package metrics

import (
	"bufio"
	"io"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/kedahealth/kedahealth/internal/monitor"
)

// ContentType is the media type of what Write writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Metrics writes scrapes, and holds the series that do not come from the store.
type Metrics struct {
	StreamClients  prometheus.Gauge
	StreamsDropped prometheus.Counter
	registry       *prometheus.Registry

	mu       sync.Mutex
	previous map[monitor.Scope]*block
}

// New returns metrics with a registry of their own.
func New(version string) *Metrics {
	m := &Metrics{
		StreamClients:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "kedahealth_stream_clients", Help: "Open event streams."}),
		StreamsDropped: prometheus.NewCounter(prometheus.CounterOpts{Name: "kedahealth_streams_dropped_total", Help: "Event streams ended because the client was too slow."}),
		registry:       prometheus.NewRegistry(),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "kedahealth_build_info", Help: "The running version; always 1.", ConstLabels: prometheus.Labels{"version": version},
	})
	build.Set(1)
	m.registry.MustRegister(m.StreamClients, m.StreamsDropped, build,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Write writes one scrape.
func (m *Metrics) Write(w io.Writer, snapshot monitor.Snapshot) error {
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	var pieces []text
	// Part of the objects would read as the rest having vanished.
	if snapshot.Source.Loaded {
		pieces = m.objectSeries(snapshot)
	}
	out := bufio.NewWriterSize(w, 256<<10)
	for _, piece := range append(pieces, sourceSeries(snapshot.Source)) {
		_, _ = out.Write(piece) // an error sticks, and Flush reports it
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	return out.Flush()
}

func sourceSeries(source monitor.Source) (out text) {
	out.family("kedahealth_stale", "gauge", "1 while the data may be behind the cluster.")
	out.sample("kedahealth_stale", oneIf(source.Stale()))
	out.family("kedahealth_installation_finding", "gauge", "A finding about KEDA itself; always 1.")
	for _, finding := range source.Findings {
		out.sample("kedahealth_installation_finding", 1, "id", finding.ID, "severity", string(finding.Severity))
	}
	out.family("kedahealth_watch_up", "gauge", "1 while every watch on the resource is connected.")
	for _, watch := range source.Watches {
		out.sample("kedahealth_watch_up", oneIf(watch.Up), "resource", watch.Resource)
	}
	out.family("kedahealth_watch_errors_total", "counter", "Failed attempts to list or watch the resource.")
	for _, watch := range source.Watches {
		out.sample("kedahealth_watch_errors_total", int64(watch.Errors), "resource", watch.Resource)
	}
	return out
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
