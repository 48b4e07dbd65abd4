package persistence

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
)

// blockPollEvery leaves half of the promised second to the query.
const blockPollEvery = 500 * time.Millisecond

// blockCopy is a node's copy of who is blocked. It follows the database, so a purchase asks no store, and Redis has
// nothing to lose. The database checks each order again as it stores it.
type blockCopy struct {
	pool    *pool
	sweeper *blockSweeper
	wakeup  chan struct{}

	lastNumber atomic.Int64
	moved      wait.Signal
	// byNumber belongs to the one goroutine that follows the database.
	byNumber map[int64]string

	hasAny atomic.Bool
	mu     sync.RWMutex
	users  map[string]bool
}

func newBlockCopy(pool *pool, sweeper *blockSweeper) *blockCopy {
	return &blockCopy{pool: pool, sweeper: sweeper, wakeup: make(chan struct{}, 1), byNumber: map[int64]string{}, users: map[string]bool{}}
}

// IsBlocked answers from memory, and is at most a second behind while the database answers.
func (c *blockCopy) IsBlocked(userID string) bool {
	if !c.hasAny.Load() {
		return false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.users[userID]
}

// awaitNumber waits briefly until the copy has that change.
func (c *blockCopy) awaitNumber(number int64) {
	select {
	case c.wakeup <- struct{}{}:
	default:
	}
	c.moved.UntilOrAfter(time.Second, func() bool { return c.lastNumber.Load() >= number })
}

func (c *blockCopy) follow(ctx context.Context) {
	poll := time.NewTicker(blockPollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wakeup:
		case <-poll.C:
		}
		// An outage is logged where it is found.
		if !c.pool.away.Load() {
			if err := c.LoadBlocks(ctx); domain.IsCode(err, domain.Internal) {
				c.pool.outage.Bug(err)
			}
		}
	}
}

// LoadBlocks brings the copy up to date. Call it before the node sells, and leave it to Run afterwards.
func (c *blockCopy) LoadBlocks(ctx context.Context) error {
	var lastNumber int64
	var unsettled bool
	pollCtx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	err := c.pool.db.NewRaw("SELECT last_number, (SELECT min(created_at) FROM flashgate_blocks WHERE NOT settled) IS NOT NULL FROM flashgate_block_list").
		Scan(pollCtx, &lastNumber, &unsettled)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The node is stopping.
	}
	if unsettled {
		c.sweeper.wake()
	}
	if err != nil || lastNumber == c.lastNumber.Load() {
		return c.pool.checked(err)
	}
	return c.pool.bounded(ctx, c.readChanges)
}

func (c *blockCopy) readChanges(ctx context.Context) error {
	tx, err := c.pool.db.beginSnapshot(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It has only read.
	var list blockListRow
	if err := tx.NewSelect().Model(&list).Scan(ctx); err != nil {
		return fmt.Errorf("read the list of blocks: %w", err)
	}
	// A database that has been restored may be behind the copy.
	after := c.lastNumber.Load()
	if after == 0 || list.LastNumber < after || list.LastNumber-after > unblocksKept {
		err = c.readAll(ctx, tx)
	} else if err = c.readAfter(ctx, tx, after); err == nil && int64(len(c.users)) != list.Size {
		err = c.readAll(ctx, tx)
	}
	if err != nil {
		return fmt.Errorf("read blocks: %w", err)
	}
	c.hasAny.Store(len(c.users) > 0)
	c.lastNumber.Store(list.LastNumber)
	c.moved.Notify()
	return nil
}

func (c *blockCopy) readAll(ctx context.Context, tx bun.Tx) error {
	var rows []blockRow
	if err := tx.NewSelect().Model(&rows).Column("user_id", "number").Scan(ctx); err != nil {
		return err
	}
	users, byNumber := make(map[string]bool, len(rows)), make(map[int64]string, len(rows))
	for _, row := range rows {
		users[row.UserID], byNumber[row.Number] = true, row.UserID
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users, c.byNumber = users, byNumber
	return nil
}

func (c *blockCopy) readAfter(ctx context.Context, tx bun.Tx, after int64) error {
	var added []blockRow
	var ended []int64
	if err := tx.NewSelect().Model(&added).Column("user_id", "number").Where("number > ?", after).Scan(ctx); err != nil {
		return err
	}
	if err := tx.NewRaw("SELECT block_number FROM flashgate_unblocks WHERE number > ?", after).Scan(ctx, &ended); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The ended come first, because a user may have been blocked again since.
	for _, number := range ended {
		delete(c.users, c.byNumber[number])
		delete(c.byNumber, number)
	}
	for _, row := range added {
		c.users[row.UserID], c.byNumber[row.Number] = true, row.UserID
	}
	return nil
}
