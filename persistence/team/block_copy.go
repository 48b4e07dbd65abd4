package team

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
)

const (
	// A block must take effect within a second. blockPollEvery leaves half of that for the query.
	blockPollEvery = 500 * time.Millisecond
	// blocksPerRead lets a busy node get through a long list, where one read might time out again and again.
	blocksPerRead = 2000
)

// BlockCopy is a node's copy of who is blocked. It follows the database, so a purchase asks no store, and Redis has
// nothing to lose. The database checks each order again as it stores it.
type BlockCopy struct {
	pool    *db.Pool
	sweeper *blockSweeper
	wakeup  wait.Bell
	// unfinished is rung from the same poll, which saves erasures one of their own.
	unfinished wait.Bell

	moved  wait.Signal
	hasAny atomic.Bool

	// Only the one goroutine that follows the database writes these, so it reads them without the lock.
	mu  sync.RWMutex
	set *blockSet
}

// blockSet is the blocks as they stood after the change with lastNumber.
type blockSet struct {
	users      map[string]bool
	byNumber   map[int64]string
	lastNumber int64
	// readAfreshAt keeps a list whose size was spoilt by hand from being read again at every poll.
	readAfreshAt int64
}

func newBlockSet(readAfreshAt int64) *blockSet {
	return &blockSet{users: map[string]bool{}, byNumber: map[int64]string{}, readAfreshAt: readAfreshAt}
}

// IsBlocked answers from memory, and is at most a second behind while the database answers.
func (c *BlockCopy) IsBlocked(userID string) bool {
	if !c.hasAny.Load() {
		return false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.set.users[userID]
}

// awaitNumber waits briefly until the copy has that change.
func (c *BlockCopy) awaitNumber(number int64) {
	c.wakeup.Ring()
	c.moved.UntilOrAfter(time.Second, func() bool {
		c.mu.RLock()
		defer c.mu.RUnlock()
		return c.set.lastNumber >= number
	})
}

func (c *BlockCopy) follow(ctx context.Context) {
	for c.wakeup.Await(ctx, blockPollEvery) {
		// An outage is logged where it is found.
		if !c.pool.IsAway() {
			if err := c.LoadBlocks(ctx); domain.IsCode(err, domain.Internal) {
				c.pool.Outage.Bug(err)
			}
		}
	}
}

// LoadBlocks brings the copy up to date. Call it before the node sells, and leave it to Run afterwards.
func (c *BlockCopy) LoadBlocks(ctx context.Context) error {
	var list blockListRow
	var unsettled, erasing bool
	pollCtx, cancel := context.WithTimeout(ctx, db.PollTimeout)
	defer cancel()
	err := c.pool.NewRaw(`SELECT last_number, size, (SELECT min(created_at) FROM flashgate_blocks WHERE NOT settled) IS NOT NULL,
		EXISTS (SELECT 1 FROM flashgate_erasures WHERE resume_at < ?0 UNION ALL
			SELECT 1 FROM flashgate_sale_erasures WHERE resume_at > 0 AND resume_at < ?0) FROM flashgate_block_list`, c.pool.Now()).
		Scan(pollCtx, &list.LastNumber, &list.Size, &unsettled, &erasing)
	if err != nil {
		return c.pool.Checked(err)
	}
	if unsettled {
		c.sweeper.wakeup.Ring()
	}
	if erasing {
		c.unfinished.Ring()
	}
	// The database has been restored, or has dropped unblocks that this node never read.
	set := c.set
	if list.LastNumber < set.lastNumber || list.LastNumber == set.lastNumber && list.Size != int64(len(set.users)) && set.readAfreshAt != list.LastNumber {
		set = newBlockSet(list.LastNumber)
	}
	for set.lastNumber < list.LastNumber {
		if err := c.pool.Bounded(ctx, func(ctx context.Context) error { return c.readPage(ctx, set, list.LastNumber) }); err != nil {
			return fmt.Errorf("read blocks: %w", err)
		}
	}
	c.mu.Lock()
	c.set = set
	c.hasAny.Store(len(set.users) > 0)
	c.mu.Unlock()
	c.moved.Notify()
	return nil
}

// readPage needs no snapshot: a block that ends meanwhile is either never read, or removed by a later page.
func (c *BlockCopy) readPage(ctx context.Context, set *blockSet, upTo int64) error {
	var users []string
	var numbers, ended []int64
	err := c.pool.NewRaw("SELECT user_id, number FROM flashgate_blocks WHERE number > ? AND number <= ? ORDER BY number LIMIT ?",
		set.lastNumber, upTo, blocksPerRead).Scan(ctx, &users, &numbers)
	if err != nil {
		return err
	}
	if len(numbers) == blocksPerRead {
		upTo = numbers[blocksPerRead-1]
	}
	err = c.pool.NewRaw("SELECT block_number FROM flashgate_unblocks WHERE number > ? AND number <= ?", set.lastNumber, upTo).Scan(ctx, &ended)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Unblocks are applied first, because a user may have been blocked again since.
	for _, number := range ended {
		delete(set.users, set.byNumber[number])
		delete(set.byNumber, number)
	}
	for i, userID := range users {
		set.users[userID], set.byNumber[numbers[i]] = true, userID
	}
	set.lastNumber = upTo
	c.hasAny.Store(len(c.set.users) > 0)
	return nil
}
