package sale

import (
	"context"
	"hash/maphash"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/flashgate/flashgate/internal/domain"
)

const (
	// maxRollFields keeps loading a roll to about 10 ms of Redis's time. A user and an order are one field each.
	maxRollFields = 100_000
	// maxEntriesBehind bounds what one call adds to a roll.
	maxEntriesBehind = 64
)

// roll is a node's copy of which users have orders in a sale. It has a hash of each field of the buyers' hash in Redis.
// Two fields with one hash can only make a stranger look like a buyer, who is then asked about in Redis.
type roll struct {
	fields map[uint64]struct{}
	// The roll was complete when last was the newest entry in the stream. token changes with each refill. A counter
	// would not do, because Redis can go back, and then count up to the same number with other buyers.
	token string
	last  Cursor
}

func (r *roll) add(field string) { r.fields[maphash.String(hashSeed, field)] = struct{}{} }

func (r *roll) has(userID string) bool {
	_, found := r.fields[maphash.String(hashSeed, userID)]
	return found
}

// loadRoll returns how many fields Redis has, and their roll if they are at most that many.
func (s *server) loadRoll(ctx context.Context, saleID string, most int64) (loaded *roll, size int64, err error) {
	buyers := s.key(saleID, "buyers")
	if size, err = clientIn(s.client).HLen(ctx, buyers).Result(); err != nil || size > most {
		return nil, size, s.checked(err)
	}
	var token *redis.SliceCmd
	var newest *redis.XMessageSliceCmd
	var fields *redis.StringSliceCmd
	_, err = clientIn(s.client).TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		token, newest = pipe.HMGet(ctx, s.key(saleID, "sale"), "token"), pipe.XRevRangeN(ctx, s.key(saleID, "stream"), "+", "-", 1)
		fields = pipe.HKeys(ctx, buyers)
		return nil
	})
	if err != nil || len(newest.Val()) == 0 {
		return nil, size, s.checked(err)
	}
	loaded = &roll{fields: make(map[uint64]struct{}, len(fields.Val())), last: Cursor{ID: newest.Val()[0].ID}}
	loaded.token, _ = token.Val()[0].(string)
	loaded.last.Nonce, _ = newest.Val()[0].Values["nonce"].(string)
	for _, field := range fields.Val() {
		loaded.add(field)
	}
	return loaded, size, nil
}

// catchUp adds the entries that strangers.lua has returned, and reports whether the roll is complete again.
// Between two refills Redis removes a field only to put it under an alias, who never asks. So the same number of fields
// means that nobody is missing.
func (r *roll) catchUp(size string, entries []string) (complete bool) {
	for ; len(entries) >= 3; entries = entries[3:] {
		r.last = Cursor{ID: entries[0], Nonce: entries[1]}
		for body := entries[2]; body != ""; {
			userID, rest, _ := strings.Cut(body, "\n")
			key, rest, _ := strings.Cut(rest, "\n")
			r.add(userID)
			r.add(userID + "\n" + key)
			_, body, _ = strings.Cut(rest, "\n")
		}
	}
	return size == strconv.Itoa(len(r.fields)) && len(r.fields) <= maxRollFields
}

// verdict is what Redis said, at one instant, to everyone who is not on the roll.
type verdict struct {
	*roll
	snapshot *Snapshot
	// midway says that the snapshot is from before a transaction that Redis has begun to apply, and the rest is not.
	midway bool
	// closed is the refusal of the sale's phase, if it has one.
	closed  *domain.Error
	soldOut map[string]bool
}
