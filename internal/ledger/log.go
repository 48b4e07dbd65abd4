package ledger

import "github.com/flashgate/flashgate/internal/domain"

// Note keeps an entry of the log, to be committed with the change that it tells of. One with no operator is dropped.
func (l *Ledger) Note(entry domain.LogEntry) {
	if entry.Operator != "" {
		l.log = append(l.log, entry)
	}
}

// Log lists the transaction's entries.
func (l *Ledger) Log() []domain.LogEntry { return l.log }
