package door

import (
	"context"
	"errors"
	"time"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/ledger"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
)

const (
	// MaxWaiting bounds each of the two queues at a door.
	MaxWaiting  = 20_000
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
	ref domain.OrderRef
	// rule runs again if its group fails for another change's sake.
	rule     ledger.Rule
	queuedAt time.Time

	order *domain.Order
	err   error
	done  chan struct{}
}

// saleChange has a transaction to itself: it is a batch of new orders, a batch of expiries, or an edit.
type saleChange struct {
	ctx    context.Context
	caller Caller
	apply  func(*Tx) error

	commit *Commit
	err    error
	done   chan struct{}
}

// door is where a sale's changes wait on this node. One goroutine commits them, so a sale holds one connection at a
// time. There is no timer: whatever queues during one transaction is the next one's group.
type door struct {
	saleID  string
	arrived wait.Bell
	memory  *memory
	// sent is a draft that is on its way to the database.
	sent *draft
	// The lock of Doors guards the rest. relayed is that of the last commit.
	relayed      <-chan struct{}
	orderChanges []*orderChange
	saleChanges  []*saleChange
}

func (d *Doors) enter(saleID string, join func(*door)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	entered := d.open[saleID]
	if entered == nil {
		entered = &door{saleID: saleID, arrived: wait.NewBell(), memory: d.memories.open(saleID), relayed: nothingToRelay}
		d.open[saleID] = entered
		go d.serve(entered)
	}
	orders, sales := len(entered.orderChanges), len(entered.saleChanges)
	// Each queue has its own limit, so that a crowd of payers cannot shut out new orders.
	join(entered)
	if len(entered.orderChanges) > MaxWaiting || len(entered.saleChanges) > MaxWaiting {
		entered.orderChanges, entered.saleChanges = entered.orderChanges[:orders], entered.saleChanges[:sales]
		return db.ErrBusy
	}
	entered.arrived.Ring()
	return nil
}

// serve takes the two queues in turn, so neither waits for more than one transaction of the other. Each commit is
// relayed while the next transaction runs.
func (d *Doors) serve(door *door) {
	for {
		change := d.nextSaleChange(door)
		if change != nil {
			d.commitChange(door, change)
		}
		group := d.nextGroup(door)
		if len(group) > 0 {
			d.settle(door, nil)
			d.commitGroup(door, group)
		}
		if !d.memories.fit(door.memory) {
			d.settle(door, nil)
			door.memory.Memory = ledger.Memory{}
		}
		if change != nil || len(group) > 0 {
			continue
		}
		if door.sent != nil {
			select {
			case <-door.arrived:
			case <-door.sent.sent:
				d.settle(door, nil)
			}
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

// commitChange may return while a draft of the change is still on its way.
func (d *Doors) commitChange(door *door, change *saleChange) {
	made := d.makeDraft(door.memory, change)
	if made != nil {
		go d.send(made, door.sent)
	}
	if stands := d.settle(door, made); stands && made != nil {
		door.sent = made
	} else {
		d.commitAlone(door, change)
	}
}

func (d *Doors) commitAlone(door *door, change *saleChange) {
	var done *Commit
	transact := func() (err error) {
		done, err = d.transact(change.ctx, door, change.caller == Creator, change.apply)
		return err
	}
	var err error
	if change.caller == Request || change.caller == Creator {
		err = d.pool.InTurn(change.ctx, transact)
	} else {
		err = transact()
	}
	d.finish(door, change, done, err)
}

func (d *Doors) finish(door *door, change *saleChange, done *Commit, err error) {
	if change.commit, change.err = done, err; err == nil {
		d.startRelay(door, done, nil)
	}
	close(change.done)
}

func (d *Doors) nextSaleChange(door *door) (change *saleChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(door.saleChanges) > 0 {
		change, door.saleChanges[0], door.saleChanges = door.saleChanges[0], nil, door.saleChanges[1:]
	}
	return change
}

// nextGroup also turns away those who have waited too long.
func (d *Doors) nextGroup(door *door) (group []*orderChange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for now := time.Now(); len(door.orderChanges) > 0 && len(group) < db.RowsPerStatement; {
		change := door.orderChanges[0]
		door.orderChanges[0], door.orderChanges = nil, door.orderChanges[1:]
		if now.Sub(change.queuedAt) > maxDoorWait {
			refuse(db.ErrBusy, change)
		} else {
			group = append(group, change)
		}
	}
	return group
}

func (d *Doors) closeIfEmpty(door *door) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(door.orderChanges) > 0 || len(door.saleChanges) > 0 {
		return false
	}
	delete(d.open, door.saleID)
	d.memories.close(door.saleID, door.memory)
	return true
}

// commitGroup splits a group that meets a bug, until the change at fault fails alone.
func (d *Doors) commitGroup(door *door, group []*orderChange) {
	var done *Commit
	var reachedChanges bool
	ctx := context.Background()
	err := d.pool.InTurn(ctx, func() (err error) {
		done, err = d.transact(ctx, door, false, func(t *Tx) error {
			reachedChanges = true
			t.changeOrders(group)
			return nil
		})
		return err
	})
	switch {
	case err == nil:
		d.startRelay(door, done, group)
	case (domain.IsCode(err, domain.Internal) || errors.Is(err, db.ErrUnstorable)) && reachedChanges && len(group) > 1:
		d.commitGroup(door, group[:len(group)/2])
		d.commitGroup(door, group[len(group)/2:])
	default:
		refuse(err, group...)
	}
}

// startRelay waits for the commit before, so that Redis gets them in order. Answers follow the relay, which lets
// a caller's next read see the change.
func (d *Doors) startRelay(door *door, done *Commit, group []*orderChange) {
	before := door.relayed
	d.mu.Lock()
	door.relayed = done.Relayed
	d.mu.Unlock()
	<-before
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), relayPatience*time.Duration(len(done.Runs)))
		defer cancel()
		// If this fails, the commit has made the sale due, and a worker relays from the database.
		_ = d.relay.Forward(ctx, done)
		close(done.Relayed)
		for _, change := range group {
			close(change.done)
		}
	}()
}

// Waiting counts the changes that wait at a sale's door.
func (d *Doors) Waiting(saleID string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if door := d.open[saleID]; door != nil {
		return len(door.orderChanges) + len(door.saleChanges)
	}
	return 0
}

// AwaitRelay returns once this node has tried to relay what it has committed in the sale so far.
func (d *Doors) AwaitRelay(saleID string) {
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
