package persistence

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
)

const (
	maxAtDoor   = 20_000
	maxDoorWait = 10 * time.Second
	// An answer waits this long for each run of events to reach Redis. After that a worker relays them.
	relayPatience = 500 * time.Millisecond
)

var nothingToRelay = func() <-chan struct{} {
	closed := make(chan struct{})
	close(closed)
	return closed
}()

// orderChange is a request to change one order. Such changes are committed in groups.
type orderChange struct {
	ref OrderRef
	// apply runs again if its group fails for another change's sake.
	apply    func(*ledger.Ledger, *ledger.Order) error
	queuedAt time.Time

	order *domain.Order
	err   error
	done  chan struct{}
}

// saleChange has a transaction to itself: it is a batch of new orders, a batch of expiries, or an edit.
type saleChange struct {
	run func() (*commit, error)

	commit *commit
	err    error
	done   chan struct{}
}

// door is where a sale's changes wait on this node. One goroutine commits them, so a sale holds one connection at a
// time. There is no timer: whatever queues during one transaction is the next one's group.
type door struct {
	saleID  string
	arrived chan struct{}
	// The lock of doors guards the rest. relayed is that of the last commit.
	relayed      <-chan struct{}
	orderChanges []*orderChange
	saleChanges  []*saleChange
}

// doors has a door for each sale with changes under way.
type doors struct {
	committer *committer
	relay     *relay

	mu   sync.Mutex
	open map[string]*door
}

func newDoors(committer *committer, relay *relay) *doors {
	return &doors{committer: committer, relay: relay, open: map[string]*door{}}
}

// changeOrder returns the order as the change left it, once that is committed and relayed. A change that has joined
// the queue is made even if its caller has gone: money that has arrived must be recorded.
func (d *doors) changeOrder(saleID string, ref OrderRef, apply func(*ledger.Ledger, *ledger.Order) error) (*domain.Order, error) {
	change := &orderChange{ref: ref, apply: apply, queuedAt: time.Now(), done: make(chan struct{})}
	if err := d.enter(saleID, func(door *door) { door.orderChanges = append(door.orderChanges, change) }); err != nil {
		return nil, err
	}
	<-change.done
	return change.order, change.err
}

// changeSale returns once the change is committed. Its relay goes on meanwhile.
func (d *doors) changeSale(ctx context.Context, saleID string, apply func(*transaction) error) (*commit, error) {
	return d.takeTurn(saleID, func() (*commit, error) { return d.committer.transact(ctx, saleID, nil, apply) })
}

func (d *doors) takeTurn(saleID string, run func() (*commit, error)) (*commit, error) {
	change := &saleChange{run: run, done: make(chan struct{})}
	if err := d.enter(saleID, func(door *door) { door.saleChanges = append(door.saleChanges, change) }); err != nil {
		return nil, err
	}
	<-change.done
	return change.commit, change.err
}

func (d *doors) enter(saleID string, join func(*door)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	entered := d.open[saleID]
	if entered == nil {
		entered = &door{saleID: saleID, arrived: make(chan struct{}, 1), relayed: nothingToRelay}
		d.open[saleID] = entered
		go d.serve(entered)
	}
	orders, sales := len(entered.orderChanges), len(entered.saleChanges)
	// Each queue has its own limit, so that a crowd of payers cannot shut out new orders.
	if join(entered); len(entered.orderChanges) > maxAtDoor || len(entered.saleChanges) > maxAtDoor {
		entered.orderChanges, entered.saleChanges = entered.orderChanges[:orders], entered.saleChanges[:sales]
		return errBusy
	}
	select {
	case entered.arrived <- struct{}{}:
	default:
	}
	return nil
}

// serve takes the two queues in turn, so neither waits for more than one transaction of the other. Each commit is
// relayed while the next transaction runs.
func (d *doors) serve(door *door) {
	for {
		change := d.nextSaleChange(door)
		if change != nil {
			if change.commit, change.err = change.run(); change.err == nil {
				d.startRelay(door, change.commit, nil)
			}
			close(change.done)
		}
		group := d.nextGroup(door)
		if len(group) > 0 {
			d.commitGroup(door, group)
		}
		if change != nil || len(group) > 0 {
			continue
		}
		select {
		case <-door.arrived:
		case <-door.relayed:
			if d.closeIfEmpty(door) {
				return
			}
		}
	}
}

func (d *doors) nextSaleChange(door *door) (change *saleChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(door.saleChanges) > 0 {
		change, door.saleChanges[0], door.saleChanges = door.saleChanges[0], nil, door.saleChanges[1:]
	}
	return change
}

// nextGroup also turns away those who have waited too long.
func (d *doors) nextGroup(door *door) (group []*orderChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for now := time.Now(); len(door.orderChanges) > 0 && len(group) < rowsPerStatement; {
		change := door.orderChanges[0]
		door.orderChanges[0], door.orderChanges = nil, door.orderChanges[1:]
		if now.Sub(change.queuedAt) > maxDoorWait {
			refuse(errBusy, change)
		} else {
			group = append(group, change)
		}
	}
	return group
}

func (d *doors) closeIfEmpty(door *door) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(door.orderChanges) > 0 || len(door.saleChanges) > 0 {
		return false
	}
	delete(d.open, door.saleID)
	return true
}

// commitGroup splits a group that meets a bug, until the change at fault fails alone.
func (d *doors) commitGroup(door *door, group []*orderChange) {
	var done *commit
	var reachedChanges bool
	ctx := context.Background()
	err := d.committer.pool.inTurn(ctx, func() (err error) {
		done, err = d.committer.transact(ctx, door.saleID, nil, func(t *transaction) error {
			reachedChanges = true
			return t.changeOrders(group)
		})
		return err
	})
	switch {
	case err == nil:
		d.startRelay(door, done, group)
	case (domain.IsCode(err, domain.Internal) || errors.Is(err, errUnstorable)) && reachedChanges && len(group) > 1:
		d.commitGroup(door, group[:len(group)/2])
		d.commitGroup(door, group[len(group)/2:])
	default:
		refuse(err, group...)
	}
}

// startRelay waits for the commit before, so that Redis gets them in order. Answers follow the relay, which lets
// a caller's next read see the change.
func (d *doors) startRelay(door *door, done *commit, group []*orderChange) {
	before := door.relayed
	d.mu.Lock()
	door.relayed = done.relayed
	d.mu.Unlock()
	<-before
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), relayPatience*time.Duration(len(done.runs)))
		defer cancel()
		// If this fails, the commit has made the sale due, and a worker relays from the database.
		_ = d.relay.forward(ctx, done)
		close(done.relayed)
		for _, change := range group {
			close(change.done)
		}
	}()
}

// awaitRelay returns once this node has tried to relay what it has committed in the sale so far.
func (d *doors) awaitRelay(saleID string) {
	relayed := nothingToRelay
	d.mu.Lock()
	if door := d.open[saleID]; door != nil {
		relayed = door.relayed
	}
	d.mu.Unlock()
	<-relayed
}

func refuse(err error, changes ...*orderChange) {
	for _, change := range changes {
		change.order, change.err = nil, err
		close(change.done)
	}
}
