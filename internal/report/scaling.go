package report

import "time"

// Scaling explains a replica count. A count that is not known is nil.
type Scaling struct {
	// Replicas is what the workload is set to, or how many Jobs run.
	Replicas  *int64 `json:"replicas,omitempty"`
	Available *int64 `json:"available,omitempty"`
	// Wanted is what the metrics ask for, before any limit.
	Wanted    *int64   `json:"wanted,omitempty"`
	Min       int64    `json:"min"`
	Max       int64    `json:"max"`
	Metrics   []Metric `json:"metrics,omitempty"`
	LimitedBy Limit    `json:"limitedBy,omitempty"`
	// Until is when the limit ends, in UTC.
	Until   time.Time `json:"until,omitzero"`
	Summary string    `json:"summary"`
}

// Metric is one trigger's part in a replica count.
type Metric struct {
	Trigger string   `json:"trigger"`
	Value   *float64 `json:"value,omitempty"`
	Target  *float64 `json:"target,omitempty"`
	Wants   *int64   `json:"wants,omitempty"`
}

// Limit is what keeps a replica count from being the wanted one.
type Limit string

// The limits.
const (
	Minimum       Limit = "minimum"
	Maximum       Limit = "maximum"
	Tolerance     Limit = "tolerance"
	Stabilization Limit = "stabilization"
	ScalingPolicy Limit = "policy"
	Cooldown      Limit = "cooldown"
	Activation    Limit = "activation"
	Paused        Limit = "paused"
	Fallback      Limit = "fallback"
)
