// Package outage keeps a failure that lasts from flooding the log.
package outage

import (
	"context"
	"errors"
	stdlog "log"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const remindEvery = 10 * time.Second

// Log writes one line when something starts to fail, one every ten seconds while it does, and one when it works again.
type Log struct {
	log     *slog.Logger
	subject string
	// reported is set from a logged failure until the next success.
	reported atomic.Bool
	bugs     rate.Sometimes

	mu       sync.Mutex
	loggedAt time.Time
	failures int
}

// New makes the log of one subject, such as "Redis".
func New(log *slog.Logger, subject string) *Log {
	return &Log{log: log, subject: subject, bugs: rate.Sometimes{Interval: remindEvery}}
}

// Observe takes the result of each attempt. Success costs one atomic read.
func (l *Log) Observe(err error) {
	if err == nil {
		if l.reported.Load() && l.reported.CompareAndSwap(true, false) {
			l.log.Info(l.subject + " works again")
		}
		return
	}
	if errors.Is(err, context.Canceled) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures++
	if time.Since(l.loggedAt) >= remindEvery {
		l.log.Warn(l.subject+" is failing", "error", err, "failures", l.failures)
		l.loggedAt, l.failures = time.Now(), 0
		l.reported.Store(true)
	}
}

// Bug logs a fault of the program or of stored data, at most every ten seconds. It is no outage, and so has no end.
func (l *Log) Bug(err error) {
	l.bugs.Do(func() { l.log.Error(l.subject+" met a bug or damaged data", "error", err) })
}

// Standard adapts the Log for code that wants the standard library's logger. Each line counts as a failure.
func (l *Log) Standard() *stdlog.Logger { return stdlog.New(lineWriter{l}, "", 0) }

type lineWriter struct{ *Log }

func (w lineWriter) Write(line []byte) (int, error) {
	w.Observe(errors.New(strings.TrimSpace(string(line))))
	return len(line), nil
}
