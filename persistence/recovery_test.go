package persistence

import (
	"testing"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
)

func TestAWaitForRedisTellsASaleMadeAgainFromADamagedOne(t *testing.T) {
	l := startLab(t)
	l.sell("s", 1, 0, time.Hour)
	recovery := l.worker.recovery
	// The waiter's row has an event that neither store has.
	seen := must(recovery.pool.readSale(t.Context(), "s"))
	seen.LastEvent++
	equal(t, "the same sale is damaged", domain.IsCode(recovery.awaitInRedis(t.Context(), seen), domain.Internal), true)

	seen.DrawSeed = "that of a deleted sale"
	l.check(recovery.awaitInRedis(t.Context(), seen))
}
