//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/test/bench/report"
	"github.com/flashgate/flashgate/test/testenv"
)

// lab is what all trials share: the program, and one private Redis and Postgres.
type lab struct {
	options
	dir, secret, machine string
	// earlierCommit is what the present code is compared with, and earlierName is how the tables call it.
	earlierCommit, earlierName string
	redisServer                *testenv.Redis
	postgres                   *testenv.Postgres
	redis                      *redis.Client
	// scratchDatabase is emptied for each trial. The others are made when they are first needed.
	scratchDatabase, largeDatabase, earlierDatabase string
	tokens                                          []string
	saleCount                                       int
}

func newLab(ctx context.Context, o options) (*lab, error) {
	l := &lab{options: o, secret: rand.Text() + rand.Text()}
	err := catch(func() {
		l.dir = must(os.MkdirTemp("", "flashgate-bench-"))
		check(crowd.CheckFiles(sizes[o.size].watchers))
		if l.profiles != "" {
			check(os.MkdirAll(l.profiles, 0o755))
		}
		l.earlierCommit, l.earlierName = chooseEarlier(ctx, o.against)
		if l.binary == "" {
			l.binary = filepath.Join(l.dir, "flashgate")
			l.build(ctx)
		}
		l.redisServer = must(testenv.StartRedis("--slowlog-log-slower-than", "500", "--slowlog-max-len", "100000"))
		l.redis = redis.NewClient(&redis.Options{Addr: l.redisServer.Addr(), ReadTimeout: time.Minute})
		// Commit times tell when orders were stored, with no polling to disturb a rush.
		settings := []string{"fsync=on", "synchronous_commit=on", "shared_buffers=512MB", "max_wal_size=4GB", "track_commit_timestamp=on"}
		if l.profiles != "" {
			settings = append(settings, "shared_preload_libraries=pg_stat_statements", "pg_stat_statements.track_planning=on")
		}
		l.postgres = must(testenv.StartPostgres(settings...))
		l.scratchDatabase = must(l.postgres.NewDatabase())
		l.machine = l.describeMachine(ctx)
	})
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *lab) describeMachine(ctx context.Context) string {
	find := func(pattern, text string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return "unknown"
	}
	db := must(pgx.Connect(ctx, l.scratchDatabase))
	defer db.Close(ctx)
	return fmt.Sprintf("%d cores (%s), %.0f GiB, %s, Redis %s, Postgres %s", runtime.NumCPU(),
		find(`model name\s*: (.*)`, string(must(os.ReadFile("/proc/cpuinfo")))), procKiB("/proc/meminfo", "MemTotal")/(1<<20), runtime.Version(),
		find(`redis_version:(\S+)`, must(l.redis.Info(ctx, "server").Result())), find(`(\S+)`, db.PgConn().ParameterStatus("server_version")))
}

func (l *lab) close() {
	if l.redis != nil {
		_ = l.redis.Close()
		l.redisServer.Close()
	}
	if l.postgres != nil {
		l.postgres.Close()
	}
	_ = os.RemoveAll(l.dir)
}

func (l *lab) measure(ctx context.Context, r row) (report.Row, error) {
	if commit := baselines[r.name]; commit != "" && l.against == "" {
		l.earlierCommit, l.earlierName = commit, "commit "+commit[:7]
		defer func() { l.earlierCommit, l.earlierName = chooseEarlier(ctx, "") }()
	}
	measured := report.Row{Size: l.size, Machine: l.machine, Against: l.earlierName, Profiled: l.profiles != "", Contenders: map[string]report.Contender{}}
	at := time.Now().UTC()
	// playUpTo gives each contender the runs that it lacks. So the runs with one number make a pair.
	playUpTo := func(runsOf func(contender) int) error {
		for run := range max(l.runs, l.pairs) {
			due := slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool {
				return run >= runsOf(c) || run < len(measured.Contenders[c.name].Runs)
			})
			for turn := range due {
				// Each run begins with another contender.
				c, start := due[(run+turn)%len(due)], time.Now()
				figures, err := l.try(ctx, r.name, c, run+1)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", r.name, c.name, err)
				}
				measured.Add(c.name, at, figures)
				log.Printf("%s %d/%d, %s (%.1f s): %s", r.name, run+1, runsOf(c), c.name, time.Since(start).Seconds(), figures)
			}
		}
		return nil
	}
	if err := playUpTo(l.firstRunsOf); err != nil {
		return measured, err
	}
	near := measured.NearTargets(r.name)
	return measured, playUpTo(func(c contender) int {
		if slices.Contains(near, c.name) || c.name == report.Flashgate && len(near) > 0 {
			return l.pairs
		}
		return 0
	})
}

func (l *lab) firstRunsOf(c contender) int {
	switch {
	case l.flashgateOnly && report.IsRival(c.name):
		return 0
	case c.slow && l.only == "":
		return (l.runs + 2) / 3
	}
	return l.runs
}
