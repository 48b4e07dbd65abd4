// Package testenv starts private Redis and Postgres servers on loopback, and a proxy that injects network faults.
// The servers need Linux or macOS.
package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// These ports lie below the ones that systems give to outgoing connections, so none of those takes the port of a
// server that is restarting. That also holds for Redis Cluster's second port, which is 10,000 higher.
const (
	firstPort = 10_240
	portCount = 12_000
)

var (
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreePort finds a loopback port that nobody listens on. Calls go round the range, so they do not collide with each
// other; another process may still take the port first.
func FreePort() (int, error) {
	var err error
	for range 200 {
		port := firstPort + int((portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
