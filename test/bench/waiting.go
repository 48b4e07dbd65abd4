//go:build linux

package main

import "time"

// waiting measures what quiet watchers cost before a sale begins. It lets the first refresh come near before it counts.
func waiting(t *trial, s *server) {
	watchers := t.connect(s, t.firstTokens(t.watchers), nil, t.addUpcomingSale(s, t.rushStock))
	t.sleep(t.waitFor / 2)
	t.profileNode(s, "", func() {
		start, cpu, received := time.Now(), cpuTime(s.pid), watchers.Received()
		t.sleep(t.waitFor)
		window := time.Since(start)
		t.record("cpu_percent", 100*float64(cpuTime(s.pid)-cpu)/float64(window))
		t.record("watcher_bytes_per_s", float64(watchers.Received()-received)/float64(t.watchers)/window.Seconds())
	})
	wantNoDrops(watchers)
}
