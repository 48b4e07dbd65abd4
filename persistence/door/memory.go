package door

import (
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/persistence/record"
)

const (
	// maxRememberedBytes is for all of a node's sales, and has room for about 350,000 buyers.
	maxRememberedBytes = 64 << 20
	// bytesPerMemory is what one takes besides its buyers and its definition.
	bytesPerMemory = 1 << 10
	rememberFor    = 10 * time.Minute
)

// memory is what this node knows of a sale without asking the database. Only the sale's door uses it.
type memory struct {
	ledger.Memory
	// row is as this node last wrote it, or nil. It is never changed in place.
	row *record.Sale
	// shared says that the last lock found another node's commit. A draft would then most likely be wasted.
	shared bool
	// The database's clock was at clock or later at heardAt.
	clock   domain.Time
	heardAt time.Time
	epoch   int64

	// The lock of memories guards these. forget is set while the door is closed.
	bytes    int
	forget   *time.Timer
	closedAt time.Time
}

// compare takes in a row that has just been locked.
func (m *memory) compare(locked *record.Sale) {
	m.enter(locked.Epoch)
	m.shared = m.shared && m.row == nil || m.row != nil && m.row.Stamp != locked.Stamp
	m.clock, m.heardAt = locked.Now, time.Now()
}

// enter forgets the last epoch's buyers, so that a rebuild also makes up for an edit of the tables by hand.
func (m *memory) enter(epoch int64) {
	if epoch != m.epoch {
		m.Memory, m.epoch = ledger.Memory{}, epoch
	}
}

// undo follows a transaction that has not committed, or may not have.
func (m *memory) undo(t *Tx) {
	if m.row = nil; t.Ledger != nil {
		t.Undo()
	}
}

// memories bounds what all doors remember.
type memories struct {
	mu    sync.Mutex
	sales map[string]*memory
	bytes int
}

func (ms *memories) open(saleID string) *memory {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m := ms.sales[saleID]
	if m == nil {
		m = &memory{}
		ms.sales[saleID] = m
	} else {
		m.forget.Stop()
		m.forget = nil
	}
	return m
}

func (ms *memories) close(saleID string, m *memory) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	m.closedAt, m.forget = time.Now(), time.AfterFunc(rememberFor, func() {
		ms.mu.Lock()
		defer ms.mu.Unlock()
		if ms.sales[saleID] == m && m.forget != nil {
			ms.drop(saleID)
		}
	})
}

// drop needs the lock, and a closed door.
func (ms *memories) drop(saleID string) {
	m := ms.sales[saleID]
	m.forget.Stop()
	ms.bytes -= m.bytes
	delete(ms.sales, saleID)
}

// fit makes room for a memory that has grown. The sales that have been idle longest go first, and then its own buyers.
// It reports false if those must go, which the caller does once no draft needs them.
func (ms *memories) fit(m *memory) bool {
	bytes := bytesPerMemory + m.Bytes()
	if m.row != nil {
		bytes += len(m.row.Definition)
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.bytes, m.bytes = ms.bytes+bytes-m.bytes, bytes
	for ms.bytes > maxRememberedBytes {
		oldest := ""
		for saleID, idle := range ms.sales {
			if idle.forget != nil && (oldest == "" || idle.closedAt.Before(ms.sales[oldest].closedAt)) {
				oldest = saleID
			}
		}
		if oldest == "" {
			return false
		}
		ms.drop(oldest)
	}
	return true
}
