//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/flashgate/flashgate/internal/admin/adminclient"
	"github.com/flashgate/flashgate/internal/admin/audit"
	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/test/bench/rival"
	"github.com/flashgate/flashgate/test/releases"
)

// server is a running Flashgate node or rival.
type server struct {
	// rival is the zero value for Flashgate, of whichever release.
	rival                 rival.Config
	address, adminAddress string
	pid                   int
	// binary is the program of a Flashgate node.
	binary string
}

func (s *server) isFlashgate() bool { return s.rival.Kind == "" }

func (s *server) sells() bool { return s.isFlashgate() || s.rival.Kind == rival.Seller }

func flashgate(t *trial) *server { return t.startNode(t.binary) }

func earlierNode(t *trial) *server { return t.startNodeOf(t.earlierCommit) }

func releasedNode(t *trial) *server { return t.startNodeOf(releases.Latest) }

// startNodeOf gives the commit's node an empty database of its own, because it may have another format.
func (t *trial) startNodeOf(commit string) *server {
	if t.earlierDatabase == "" {
		t.earlierDatabase = must(t.postgres.NewDatabase())
	}
	t.openDatabase(t.earlierDatabase, true)
	s := t.startNode(must(releases.Binary(t.ctx, commit)))
	check(t.db.QueryRow(t.ctx, "SELECT id FROM flashgate_installation").Scan(&t.installation))
	return s
}

func (t *trial) startNode(binary string) *server {
	s := &server{binary: binary, address: freeAddress(), adminAddress: freeAddress()}
	cmd := t.command(binary, append([]string{"FLASHGATE_JWT_SECRET=" + t.secret, "FLASHGATE_ADMIN_TOKEN=" + t.secret}, t.nodeSettings...),
		"serve", "--listen", s.address, "--admin-listen", s.adminAddress, "--redis-url", t.redisServer.URL(), "--database-url", t.nodesDatabaseURL(),
		"--user-rate", fmt.Sprint(t.userRate), "--user-burst", fmt.Sprint(t.userBurst))
	if t.nodeFiles > 0 {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, t.nodeFiles), "sh"}, cmd.Args...)
	}
	s.pid = t.launch(cmd, s.address)
	return s
}

func startRival(kind rival.Config) starter {
	return func(t *trial) *server {
		config := kind
		config.Listen, config.Secret, config.UserRate, config.UserBurst = freeAddress(), t.secret, t.userRate, t.userBurst
		config.RedisURL, config.DatabaseURL = t.redisServer.URL(), t.nodesDatabaseURL()
		s := &server{rival: config, address: config.Listen, adminAddress: config.Listen}
		s.pid = t.launch(t.command(must(os.Executable()), []string{rivalVariable + "=" + string(must(json.Marshal(config)))}), s.address)
		return s
	}
}

func (t *trial) admin(s *server) adminclient.Client {
	return adminclient.Client{URL: "http://" + s.adminAddress, Token: t.secret}
}

func (t *trial) call(s *server, method, path string, body, result any) {
	check(t.admin(s).Call(t.ctx, method, path, body, result))
}

// terms are fields of a sale.
type terms map[string]any

// saleOf has no payment step unless more gives it one.
func saleOf(stock, perUser int, more terms) terms {
	now := domain.Now()
	sale := terms{
		"title": "Benchmark", "price": 100, "currency": "USD", "stock": stock, "per_user_limit": perUser, "pay_within_ms": 0,
		"starts_at": now.Add(-time.Minute), "ends_at": now.Add(time.Hour),
	}
	maps.Copy(sale, more)
	return sale
}

func (t *trial) addSale(s *server, stock, perUser int, more terms) string {
	saleID := t.newSaleID()
	if s.sells() {
		t.putSale(s, saleID, saleOf(stock, perUser, more))
	}
	return saleID
}

func (t *trial) putSale(s *server, saleID string, sale terms) (version int64) {
	var stored struct{ Version int64 }
	t.call(s, http.MethodPut, adminclient.SalePath(saleID), sale, &stored)
	return stored.Version
}

func (t *trial) endSale(s *server, saleID string) {
	t.call(s, http.MethodPost, adminclient.SalePath(saleID)+"/end", nil, nil)
}

// wantSold checks the database and, for Flashgate, the audit.
func (t *trial) wantSold(s *server, saleID string, units int) {
	t.wantOrders(saleID, "confirmed", units)
	if s.isFlashgate() {
		t.wantCleanAudit(s, saleID)
	}
}

func (t *trial) wantCleanAudit(s *server, saleID string) {
	var books audit.Report
	t.call(s, http.MethodGet, adminclient.SalePath(saleID)+"/audit", nil, &books)
	want(books.OK, "the audit found %v", books.Violations[:min(3, len(books.Violations))])
}

// Linux searches ever longer for a port once an address has used half of its range.
var sources = []netip.Addr{
	netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("127.0.0.3"), netip.MustParseAddr("127.0.0.4"), netip.MustParseAddr("127.0.0.5"),
}

// connect signs in one buyer for each token. They take turns to watch the given sales, if any.
func (t *trial) connect(s *server, tokens []string, onPush func(int, []byte), watched ...string) *crowd.Crowd {
	return t.connectTo([]*server{s}, tokens, onPush, watched...)
}

func (t *trial) connectTo(servers []*server, tokens []string, onPush func(int, []byte), watched ...string) *crowd.Crowd {
	s, config := servers[0], crowd.Config{Sources: sources, Size: len(tokens), OnPush: onPush}
	for _, s := range servers {
		config.URLs = append(config.URLs, "ws://"+s.address+"/v1/ws")
	}
	config.Greeting = func(buyer int) ([][]byte, error) {
		switch {
		case s.rival.Kind == rival.Echo:
			return nil, nil
		case s.rival.Kind == rival.Centrifuge:
			return rival.CentrifugeGreeting(tokens[buyer]), nil
		case s.rival.Kind == rival.Bare, len(watched) == 0:
			return [][]byte{crowd.Auth(tokens[buyer])}, nil
		}
		return [][]byte{crowd.Auth(tokens[buyer]), crowd.Watch(watched[buyer%len(watched)])}, nil
	}
	if s.rival.Kind == rival.Centrifuge {
		config.Replies = rival.CentrifugeReplies
	}
	buyers := crowd.New(config)
	t.cleanup(buyers.Close)
	check(buyers.Connect(t.ctx))
	return buyers
}

func planFor(sales ...string) crowd.Plan { return crowd.Plan{Sales: sales, Patience: time.Minute} }

// wantOutcome checks that that many purchases were confirmed to their buyers, and that all others heard sold_out.
func wantOutcome(s *server, tally *crowd.Tally, winners int) {
	want(tally.Sent > 0 && tally.Answered == tally.Sent, "%d of %d purchases were answered", tally.Answered, tally.Sent)
	want(!s.sells() || tally.Confirmed == int64(winners) && tally.Outcomes["sold_out"] == tally.Sent-int64(winners),
		"%d purchases were confirmed, want %d; the answers were %v", tally.Confirmed, winners, tally.Outcomes)
}

func wantNoDrops(buyers *crowd.Crowd) {
	count, cause := buyers.Dropped()
	want(count == 0, "%d connections were lost, the first with: %v", count, cause)
}

func (t *trial) stopNode(s *server) {
	check(syscall.Kill(s.pid, syscall.SIGTERM))
	t.await("the node to stop", func() bool { return memoryKiB(s.pid, "VmRSS") == 0 })
}
