package store

import (
	"time"

	"github.com/kedahealth/kedahealth/internal/report"
)

// Origin is where the objects come from.
type Origin string

// The origins.
const (
	Cluster Origin = "cluster"
	Files   Origin = "files"
	Demo    Origin = "demo"
)

// Source says how far the records can be trusted. Every caller may read it, so it says nothing of anybody's namespace or objects.
type Source struct {
	Origin Origin
	// Loaded turns true once every object has been judged for the first time, and stays true.
	Loaded bool
	// StaleReason is empty while the records are current.
	StaleReason string
	// StaleSince is kept by the store.
	StaleSince time.Time
	Warnings   []string
	BlindSpots []BlindSpot
	Watches    []Watch
	// Findings are about KEDA itself, such as an operator that is down.
	Findings []report.Finding
}

// StillLoading is the StaleReason until the source has loaded.
const StillLoading = "the objects are still being loaded"

// Stale reports whether the records may be behind the cluster.
func (s Source) Stale() bool { return s.StaleReason != "" }

// BlindSpot is a place where objects may exist that the service is not allowed to see.
type BlindSpot struct {
	Scope
	AllNamespaces bool
}

// Watch is the health of the watches on one resource.
type Watch struct {
	Resource string
	Up       bool
	Errors   uint64
}
