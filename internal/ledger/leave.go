package ledger

import "github.com/flashgate/flashgate/internal/domain"

// LeaveLine is a buyer's Cancel that spares an order whose turn has come since the buyer last saw it.
func (l *Ledger) LeaveLine(o *Order) error {
	if o.Status != domain.Waiting && o.Status != domain.Cancelled {
		return o.wrongStatus("leave the line")
	}
	return l.Cancel(o, "by_buyer")
}
