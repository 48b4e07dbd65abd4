//go:build linux

package main

import (
	"fmt"
	"maps"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/flashgate/flashgate/internal/crowd"
	"github.com/flashgate/flashgate/internal/domain"
)

// startingIn gives a sale a countdown and a payment step.
func startingIn(countdown time.Duration) terms {
	return terms{"starts_at": domain.Now().Add(countdown), "pay_within_ms": (10 * time.Minute).Milliseconds()}
}

// addUpcomingSale starts later than any crowd needs to connect.
func (t *trial) addUpcomingSale(s *server, stock int) string {
	return t.addSale(s, stock, 1, startingIn(30*time.Minute))
}

// countDown moves the start of an upcoming sale close, and returns the version that says so.
func (t *trial) countDown(s *server, saleID string, stock int, countdown time.Duration) (version int64) {
	return t.putSale(s, saleID, saleOf(stock, 1, startingIn(countdown)))
}

// rush has quiet watchers buy when their own countdown ends. Echo has no sale, and so no opening to push.
func rush(t *trial, s *server) {
	rushFor(t, s, nil, "")
}

// hallOf has three kinds of ticket share those seats.
func hallOf(seats int) terms {
	return terms{
		"stock": nil, "pools": terms{"hall": seats}, "max_items": 3, "per_user_limit": 3,
		"variants": []terms{{"id": "adult", "pool": "hall"}, {"id": "child", "pool": "hall"}, {"id": "senior", "pool": "hall"}},
	}
}

// rushForAHall has as many winners as rush, who get three items each.
func rushForAHall(t *trial, s *server) {
	rushFor(t, s, hallOf(3*t.rushStock), oneOfEach)
}

const oneOfEach = `,"items":[{"variant_id":"adult","quantity":1},{"variant_id":"child","quantity":1},{"variant_id":"senior","quantity":1}]`

// phoneTokens gives each buyer a phone of their own.
func (t *trial) phoneTokens(count int) (tokens []string) {
	for i := range count {
		claims := jwt.MapClaims{"sub": userID(i), "phone": fmt.Sprintf("+1555%07d", i), "exp": time.Now().Add(time.Hour).Unix()}
		tokens = append(tokens, must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(t.secret))))
	}
	return tokens
}

// rushByPhone is rush with limit_by.
func rushByPhone(t *trial, s *server) { rushFor(t, s, terms{"limit_by": "phone"}, "") }

func rushFor(t *trial, s *server, goods terms, moreFields string) {
	opensIn := func(countdown time.Duration) terms {
		sale := startingIn(countdown)
		maps.Copy(sale, goods)
		return sale
	}
	t.warmUp(s)
	saleID := t.addSale(s, t.rushStock, 1, opensIn(30*time.Minute))
	tokens := t.firstTokens(t.rushBuyers)
	if goods["limit_by"] != nil {
		tokens = t.phoneTokens(t.rushBuyers)
	}
	buyers, plan := t.connect(s, tokens, nil, saleID), planFor(saleID)
	plan.MoreFields = moreFields
	t.quiet()
	var tally *crowd.Tally
	t.profileNode(s, "", func() {
		if s.sells() {
			plan.Start = must(buyers.Opening(t.ctx, t.putSale(s, saleID, saleOf(t.rushStock, 1, opensIn(t.countdown)))))
		}
		tally = buyers.Rush(t.ctx, plan)
	})
	wantNoDrops(buyers)
	wantOutcome(s, tally, t.rushStock)
	t.recordTime("p50_ms", tally.Answer.Percentile(50))
	t.recordTime("p99_ms", tally.Answer.Percentile(99))
	t.recordTime("sending_ms", tally.Late.Percentile(100))
	if s.sells() {
		t.wantSold(s, saleID, t.rushStock)
		payable := t.count("SELECT count(*) FROM flashgate_orders WHERE sale_id = $1 AND pay_by > 0", saleID)
		want(payable == t.rushStock, "%d of %d orders have a time to pay by", payable, t.rushStock)
		t.recordTime("stored_ms", t.lastCommit(saleID).Sub(plan.Start))
		t.recordTime("confirmed_ms", tally.LastConfirm)
	}
}
