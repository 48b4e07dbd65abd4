package ledger

import "github.com/flashgate/flashgate/internal/domain"

// Draw shows the seed, once all entries made before drawAt are admitted. The entries are then served as a line.
// Redis may have been behind an edit when it saw that time pass, so the time counts only if it is still the sale's,
// and if the sale was not ended before it.
func (l *Ledger) Draw(drawAt domain.Time) {
	if l.ClosedAt != 0 || !l.Terms.AwaitsDraw() || drawAt != l.Terms.DrawAt || l.Terms.End() < drawAt {
		return
	}
	drawn := *l.Terms
	drawn.DrawSeed = l.Seed
	l.setTerms(drawn)
	l.drawing, l.DrawStock = true, map[string]int64{}
	for _, variant := range l.Terms.Stocks() {
		l.DrawStock[variant.ID] = l.free(variant.ID)
	}
}
