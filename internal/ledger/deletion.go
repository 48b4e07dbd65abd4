package ledger

// ContinueAfter numbers a sale that this transaction has created as the next version of a deleted one.
func (l *Ledger) ContinueAfter(deletedVersion int64) { l.Terms.Version = deletedVersion + 1 }
