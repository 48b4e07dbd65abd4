package sale

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

var (
	fenceEmptyScript = newScript(lua("fence_empty"))
	discardScript    = newScript(lua("discard"))
)

// Remover takes sales, and buyers, out of Redis.
type Remover struct {
	server  *server
	catalog *Catalog
}

// Delete removes a finished sale from Redis and from this node's list.
func (r *Remover) Delete(ctx context.Context, saleID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := r.server.checked(clientIn(r.server.client).Unlink(ctx, r.server.keys(saleID)...).Err()); err != nil {
		return fmt.Errorf("delete keys: %w", err)
	}
	r.catalog.forget(saleID, r.catalog.KnownSale(saleID))
	return nil
}

// FenceIfEmpty stops selling, unless Redis has an order in the sale. It does nothing if Redis is in another epoch.
func (r *Remover) FenceIfEmpty(ctx context.Context, saleID string, epoch int64) (sameEpoch, hasOrders bool, err error) {
	reply, err := r.server.run(ctx, fenceEmptyScript, saleID, r.server.args(saleID, 0, epoch))
	if err != nil {
		return false, false, err
	}
	return reply[0] != "other_epoch", reply[0] == "has_orders", nil
}

// Discard removes a sale from Redis and from every node, if isGone says that the database lacks it. It removes only
// what was there before that answer, since the id may be used again at any moment.
func (r *Remover) Discard(ctx context.Context, saleID string, isGone func() (bool, error)) error {
	known := r.catalog.KnownSale(saleID)
	token, err := r.startToken(ctx, saleID)
	if err != nil {
		return err
	}
	if gone, err := isGone(); err != nil || !gone {
		return err
	}
	reply, err := r.server.run(ctx, discardScript, saleID, r.server.args(saleID, 0, token))
	if err != nil {
		return err
	}
	if reply[0] == "started_anew" {
		return errRunAgain
	}
	if token != "" && known != nil {
		// This node's watchers get the last state only while it knows the sale.
		r.catalog.changed.UntilOrAfter(announcePatience, func() bool { return r.catalog.KnownSale(saleID) != known })
	}
	r.catalog.forget(saleID, known)
	return nil
}

func (r *Remover) startToken(ctx context.Context, saleID string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	token, err := clientIn(r.server.client).HGet(ctx, r.server.key(saleID, "sale"), "token").Result()
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return token, r.server.checked(err)
}
