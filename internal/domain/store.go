package domain

import (
	"errors"
	"time"
)

// The stores.
const (
	StoreRedis    = "redis"
	StoreDatabase = "database"
)

// The states of a store.
const (
	StoreUp = "up"
	// StoreRefusing means that it answers, and takes no writes: it is full, a replica or read-only.
	StoreRefusing = "refusing"
	StoreDown     = "down"
)

// StoreStatus says whether a store takes one node's writes, for the operator.
type StoreStatus struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Since is when the node first saw the store fail.
	Since Time `json:"since,omitempty"`
}

// StatusOfStore describes a store by its failure, which is nil if it is up.
func StatusOfStore(name string, failure error, refusesWrites bool, since time.Time) StoreStatus {
	if failure == nil {
		return StoreStatus{Name: name, State: StoreUp}
	}
	// The operator needs the store's own words, and not those that a buyer hears.
	if refusal, ok := errors.AsType[*Error](failure); ok && refusal.cause != nil {
		failure = refusal.cause
	}
	status := StoreStatus{Name: name, State: StoreDown, Reason: failure.Error(), Since: Time(since.UnixMilli())}
	if refusesWrites {
		status.State = StoreRefusing
	}
	return status
}
