package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flashgate/flashgate/internal/domain"
)

// The refusals of a purchase whose messages never vary. They are shared, so never change one.
var (
	ErrEnded      = domain.Refuse(domain.Ended, "the sale has ended")
	ErrPaused     = domain.Refuse(domain.Paused, "the sale is paused")
	ErrNotStarted = domain.Refuse(domain.NotStarted, "the sale has not started")
	ErrSoldOut    = domain.Refuse(domain.SoldOut, "sold out")

	ErrTooManyUnits  = &domain.Error{Code: domain.LimitReached, Reason: "units", Message: "this order would pass your limit in this sale"}
	ErrTooManyOrders = &domain.Error{Code: domain.LimitReached, Reason: "orders", Message: "you have made as many orders as this sale allows"}
	ErrSecondEntry   = &domain.Error{Code: domain.LimitReached, Reason: "orders", Message: "you have entered this draw already"}

	errTooManyEntries = domain.Refuse(domain.LimitReached, "the draw has as many entries as it can take")
	errOtherCurrency  = domain.Refuse(domain.PriceChanged, "the sale is now in another currency")
)

// SoldOut is the refusal for a variant of which nothing is left.
func SoldOut(variantID string) *domain.Error {
	if variantID == "" {
		return ErrSoldOut
	}
	return &domain.Error{Code: domain.SoldOut, Message: ErrSoldOut.Message, VariantID: variantID}
}

// OfPerson is that refusal for a buyer whose other accounts have used the limit up. It says nothing of them.
func OfPerson(refusal *domain.Error, terms *domain.Sale) *domain.Error {
	return &domain.Error{
		Code: refusal.Code, Reason: refusal.Reason, LimitBy: terms.LimitBy,
		Message: fmt.Sprintf("accounts with the same %s share one limit in this sale, and this order would pass it", terms.LimitBy),
	}
}

func errNeedsClaim(what, claim string) *domain.Error {
	return domain.Refuse(domain.NotEligible, "%s needs the claim %q in your token", what, claim)
}

func refusalByClaim(variant *domain.Variant, token domain.Claims) *domain.Error {
	if variant.RequiresClaim == "" || token.Has(variant.RequiresClaim) {
		return nil
	}
	return errNeedsClaim("variant "+variant.ID, variant.RequiresClaim)
}

// Quote prices a purchase, and gives the refusal that follows from a block or from the sale's terms alone.
func Quote(terms *domain.Sale, p *domain.Purchase) (amount int64, refusal *domain.Error) {
	switch {
	case p.Blocked:
		refusal = ErrBlocked
	case terms.RequiresClaim != "" && !p.Buyer.Claims.Has(terms.RequiresClaim):
		refusal = errNeedsClaim("this sale", terms.RequiresClaim)
	case !terms.KnowsPerson(p.Buyer.Claims):
		refusal = errNeedsClaim("this sale", terms.LimitBy)
	case p.Currency != "" && !strings.EqualFold(p.Currency, terms.Currency):
		refusal = errOtherCurrency
	}
	for i, wanted := range p.Wanted() {
		variant, known := terms.Variant(wanted.VariantID)
		switch {
		case !known && p.Items != nil:
			return 0, terms.UnknownVariant(fmt.Sprintf("items[%d].variant_id", i), wanted.VariantID)
		case !known:
			return 0, terms.UnknownVariant("variant_id", wanted.VariantID)
		case variant.Withdrawn:
			refusal = domain.FirstRefusal(refusal, SoldOut(variant.ID))
		}
		refusal = domain.FirstRefusal(refusal, refusalByClaim(&variant, p.Buyer.Claims))
		amount += terms.UnitPrice(&variant) * wanted.Quantity
	}
	dearest := amount
	for i, variantID := range p.Alternatives {
		variant, known := terms.Variant(variantID)
		switch {
		case !known:
			return 0, terms.UnknownVariant(fmt.Sprintf("alternatives[%d]", i), variantID)
		case !p.Wait && terms.DrawAt == 0:
			return 0, domain.Invalid("alternatives needs wait, or a sale with a draw")
		}
		refusal = domain.FirstRefusal(refusal, refusalByClaim(&variant, p.Buyer.Claims))
		dearest = max(dearest, terms.UnitPrice(&variant)*p.Quantity)
	}
	switch most := max(terms.MaxItems, 1); {
	case int64(len(p.Items)) > most:
		return 0, domain.Invalid("items has %d variants, and max_items of sale %s is %d", len(p.Items), terms.ID, most)
	case p.Quantity > terms.PerUserLimit:
		// Only within the limit is the total sure to fit a number.
		return 0, domain.FirstRefusal(refusal, ErrTooManyUnits)
	case dearest > p.MaxAmount:
		refusal = domain.FirstRefusal(refusal, domain.Refuse(domain.PriceChanged, "the total is now %d, above max_amount", dearest))
	}
	return amount, refusal
}

// Admit stores what Redis has taken, in the order of its stream. It checks again what Redis checked, and makes each
// order confirmed, waiting or rejected.
func (l *Ledger) Admit(batches []domain.Batch) {
	// The line comes first, in case the sale has opened since the last transaction.
	l.serveLines()
	var users, people []string
	var orders []*domain.Order
	for _, batch := range batches {
		orders = append(orders, batch.Orders...)
		for _, order := range batch.Orders {
			if users = append(users, order.UserID); order.Person != "" {
				people = append(people, order.Person)
			}
		}
	}
	l.loadBuyers(users, people)
	stored := l.storedKeys(orders...)
	l.heldUnits()
	l.changes, l.unsaved.NewOrders = slices.Grow(l.changes, len(users)), slices.Grow(l.unsaved.NewOrders, len(users))

	for _, batch := range batches {
		version := l.versionOf(batch)
		for _, order := range l.withoutStored(batch.Orders) {
			// A key is repeated only after Redis has lost data. The stored order replaces this one when it is relayed.
			if l.takeKey(order, stored) {
				l.termsAt(version).Name(order)
				l.admit(order, version)
			}
		}
		if batch.EndsAt != 0 {
			l.close(batch.EndsAt)
		}
		if batch.DrawAt != 0 {
			l.seal(batch.DrawAt)
		}
	}
}

// versionOf takes a batch that names no version for one from before each edit that has asked for a claim.
func (l *Ledger) versionOf(batch domain.Batch) int64 {
	version := l.Terms.Version
	if batch.SaleVersion != 0 {
		return min(batch.SaleVersion, version)
	}
	for _, edit := range slices.AppendSeq([]int64{l.Marks.EarlyClaim, l.Marks.Postponed}, maps.Values(l.Marks.Claims)) {
		if edit != 0 {
			version = min(version, edit-1)
		}
	}
	return version
}

// termsAt gives the terms by which an order was priced.
func (l *Ledger) termsAt(version int64) *domain.Sale {
	if version == l.Terms.Version {
		return l.Terms
	}
	if l.versions[version] == nil {
		l.versions[version] = cmp.Or(l.read().Version(version), l.Terms)
	}
	return l.versions[version]
}

// withoutStored is for a closed sale. A Redis that was restored from before an erasure brings that user's orders back
// in its stream, under keys that the database has forgotten.
func (l *Ledger) withoutStored(orders []*domain.Order) []*domain.Order {
	if l.ClosedAt == 0 || len(orders) == 0 {
		return orders
	}
	ids := make([]string, len(orders))
	for i, order := range orders {
		ids[i] = order.ID
	}
	stored := l.read().Orders(ids)
	return slices.DeleteFunc(slices.Clone(orders), func(order *domain.Order) bool {
		return slices.ContainsFunc(stored, func(o *Order) bool { return o.ID == order.ID })
	})
}

func (l *Ledger) admit(order *domain.Order, saleVersion int64) {
	o := &Order{
		ID: order.ID, SaleID: order.SaleID, UserID: order.UserID, Key: order.Key, VariantID: order.VariantID,
		Quantity: order.Quantity, Amount: order.Amount, Currency: order.Currency, Version: 1, CreatedAt: order.CreatedAt,
		SaleTitle: order.SaleTitle, Items: order.Items, Alternatives: order.Alternatives, Person: order.Person, SaleVersion: saleVersion, unsaved: true,
	}
	// The check may read, which must not save an order that has no status yet.
	refusal := l.refusalFor(o, order.Status == domain.Reserved)
	l.unsaved.NewOrders = append(l.unsaved.NewOrders, o)
	switch {
	case refusal != nil:
		l.move(o, domain.Rejected, string(refusal.Code))
	case order.Status == domain.Waiting:
		l.joinLine(o)
	default:
		l.move(o, domain.Confirmed, "")
	}
}

func (l *Ledger) refusalFor(o *Order, takesUnits bool) *domain.Error {
	wanted, has, blockedSince := o.wanted(), l.hasOf(o), l.blockedSince[o.UserID]
	isEarly, isEntry := takesUnits && o.CreatedAt < l.Terms.StartsAt, !takesUnits && l.Terms.TakesEntries()
	ofCounters := l.refusalByCounters(wanted, has, isEarly)
	refusal := domain.FirstRefusal(
		// A node takes such an order if it has not heard of the block, or of limit_by, yet.
		refuseIf(blockedSince != 0 && o.CreatedAt > blockedSince, ErrBlocked),
		refuseIf(l.Terms.LimitBy != "" && l.termsAt(o.SaleVersion).LimitBy != l.Terms.LimitBy, ErrBlocked),
		refuseIf(l.ClosedAt != 0, ErrEnded),
		refuseIf(takesUnits || ofCounters != ErrSoldOut, ofCounters),
		refuseIf(isEntry && has.User.Waiting+has.Person.Waiting > 0, ErrSecondEntry),
		refuseIf(isEntry && l.Waiters >= MaxEntries, errTooManyEntries),
		refuseIf(o.Currency != l.Terms.Currency, errOtherCurrency),
		refuseIf(o.namesAny(l.isGone), ErrSoldOut),
		refuseIf(takesUnits && (l.drawComesFirst(isEarly) || l.takesFrom(wanted, l.heldForLine)), ErrSoldOut),
	)
	if refusal == nil && !takesUnits && slices.ContainsFunc(o.choices(), l.lacksQueueFor) {
		return errTooManyQueues
	}
	return refusal
}

// isGone is true for a variant that an edit has removed while its first order was on the way.
func (l *Ledger) isGone(variantID string) bool {
	_, known := l.Terms.Variant(variantID)
	return !known
}

func refuseIf(applies bool, refusal *domain.Error) *domain.Error {
	if applies {
		return refusal
	}
	return nil
}
