package sale

import (
	"context"
	"strings"
	"time"

	"github.com/flashgate/flashgate/internal/batch"
	"github.com/flashgate/flashgate/internal/domain"
)

// maxOrdersInView keeps a reply to watch well below what a socket may have pending. The newest are kept.
const maxOrdersInView = 200

// View is a sale as one user sees it. Sale and Snapshot are shared: do not change them.
type View struct {
	Sale *domain.Sale
	*Snapshot
	Orders []*domain.Order
}

// reader answers all who ask for a sale at the same time with one call.
type reader struct {
	server  *server
	catalog *catalog
	tracker *tracker
	reads   *batch.Batcher[string, View]
}

func newReader(server *server, catalog *catalog, tracker *tracker) *reader {
	r := &reader{server: server, catalog: catalog, tracker: tracker}
	r.reads = batch.New(callTimeout, outlastRefill(tracker, r.readBatch))
	return r
}

// View reads the sale from Redis, after this call began. With no user it has no orders.
func (r *reader) View(ctx context.Context, saleID, userID string) (View, error) {
	if _, err := r.catalog.Sale(ctx, saleID); err != nil {
		return View{}, err
	}
	return r.reads.Ask(saleID, userID)
}

// ViewLater is View for many users or sales at once. It calls done exactly once, which must not block.
func (r *reader) ViewLater(saleID, userID string, done func(View, error)) {
	r.reads.Submit(saleID, userID, done)
}

func (r *reader) readBatch(ctx context.Context, saleID string, users []string) ([]View, time.Duration, error) {
	args := r.server.args(saleID, len(users), maxOrdersInView)
	for i := range users {
		if users[i] != "" {
			args = append(args, &users[i])
		}
	}
	reply, err := r.server.run(ctx, readScript, saleID, args)
	if err != nil {
		return nil, 0, err
	}
	snapshot, err := r.tracker.snapshotIn(saleID, reply)
	if err != nil {
		return nil, 0, err
	}
	sale, err := r.catalog.atLeast(ctx, saleID, snapshot.State.SaleVersion)
	if err != nil {
		return nil, 0, err
	}
	views, found := make([]View, len(users)), reply[2:]
	for i, user := range users {
		views[i] = View{Sale: sale, Snapshot: snapshot, Orders: []*domain.Order{}}
		if user == "" {
			continue
		}
		for lines := found[0]; lines != ""; {
			var key, record string
			key, lines, _ = strings.Cut(lines, "\n")
			record, lines, _ = strings.Cut(lines, "\n")
			order, err := parseRecordWithAhead(saleID, user, key, record)
			if err != nil {
				// One damaged record must not blind the rest of the batch. The audit reports it.
				r.server.outage.Bug(err)
				continue
			}
			views[i].Orders = append(views[i].Orders, order)
		}
		found = found[1:]
	}
	return views, 0, nil
}
