// Package team is what the people who run a shop have: their tokens, the log of what they did, and blocks.
package team

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/uptrace/bun"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/internal/wait"
	"github.com/flashgate/flashgate/persistence/db"
	"github.com/flashgate/flashgate/persistence/record"
)

const (
	maxOperators = 1000
	// tokenPrefix lets a node refuse other text without the database, and lets secret scanners find a token.
	tokenPrefix = "fgop_"
	// A node's copy of the operators is read again in the background after rosterRefresh, and trusted until
	// rosterLife. So a busy caller never waits for it, and a removed token stops within 5 s.
	rosterRefresh = 2 * time.Second
	rosterLife    = 4 * time.Second
	// rosterRest spaces the reads that unknown tokens cause.
	rosterRest = 50 * time.Millisecond
)

type operatorRow struct {
	bun.BaseModel `bun:"table:flashgate_operators"`

	Name      string `bun:",pk"`
	Role      domain.Role
	TokenHash string
	CreatedAt domain.Time
}

func (r *operatorRow) public() domain.Operator {
	return domain.Operator{Name: r.Name, Role: r.Role, CreatedAt: r.CreatedAt}
}

// roster has the operators by their tokens' hashes, as they were at some moment after readAt.
type roster struct {
	byHash     map[string]*operatorRow
	readAt     time.Time
	refreshing atomic.Bool
}

// Operators keeps who may use the admin API.
type Operators struct {
	pool   *db.Pool
	reads  *wait.Batcher[struct{}, *roster]
	roster atomic.Pointer[roster]
}

// NewOperators makes a node's, which knows nobody yet.
func NewOperators(pool *db.Pool) *Operators {
	o := &Operators{pool: pool}
	o.reads = wait.NewBatcher(db.StallTimeout, o.readRoster)
	o.roster.Store(&roster{})
	return o
}

func (o *Operators) readRoster(ctx context.Context, _ string, askers []struct{}) ([]*roster, time.Duration, error) {
	if o.pool.IsAway() {
		return nil, 0, o.pool.WhyAway()
	}
	read := &roster{readAt: time.Now()}
	var rows []*operatorRow
	// This does not queue with the requests, or a backend's own flood of calls could keep its token from being checked.
	if err := o.pool.Checked(o.pool.NewSelect().Model(&rows).Scan(ctx)); err != nil {
		return nil, 0, err
	}
	read.byHash = db.ByID(rows, func(row *operatorRow) string { return row.TokenHash })
	o.keep(read)
	return slices.Repeat([]*roster{read}, len(askers)), rosterRest, nil
}

// keep never replaces a roster with an older one.
func (o *Operators) keep(newer *roster) {
	for {
		if kept := o.roster.Load(); kept.readAt.After(newer.readAt) || o.roster.CompareAndSwap(kept, newer) {
			return
		}
	}
}

// OperatorWith finds whose token that is. It asks the database only for a token that is new to this node, or when
// its copy is too old to trust. If that fails, it returns the error together with what the old copy says.
func (o *Operators) OperatorWith(token string) (operator domain.Operator, found bool, err error) {
	if !strings.HasPrefix(token, tokenPrefix) {
		return operator, false, nil
	}
	hash, known := domain.HashHex(token), o.roster.Load()
	switch age := time.Since(known.readAt); {
	case known.byHash[hash] == nil || age > rosterLife:
		var fresh *roster
		if fresh, err = o.reads.Ask("", struct{}{}); err == nil {
			known = fresh
		}
	case age > rosterRefresh && known.refreshing.CompareAndSwap(false, true):
		o.refresh()
	}
	if row := known.byHash[hash]; row != nil {
		return row.public(), true, err
	}
	return operator, false, err
}

func (o *Operators) refresh() { o.reads.Submit("", struct{}{}, func(*roster, error) {}) }

// Run reads them again now and then until ctx ends, so that a node which loses the database has a recent copy.
func (o *Operators) Run(ctx context.Context) {
	for more := true; more; more = wait.Sleep(ctx, time.Minute) {
		o.refresh()
	}
}

// change drops this node's copy, so that here a token ends at once.
func (o *Operators) change(ctx context.Context, queries func(context.Context, bun.Tx) error) error {
	defer func() { o.keep(&roster{readAt: time.Now()}) }()
	return o.pool.Change(ctx, queries)
}

// AddOperator returns a new token, which replaces any that the name had. Only its hash is stored.
func (o *Operators) AddOperator(ctx context.Context, operator domain.Operator) (token string, err error) {
	token = tokenPrefix + rand.Text() + rand.Text()
	return token, o.change(ctx, func(ctx context.Context, tx bun.Tx) error {
		var others int
		var oldRole domain.Role
		err := tx.NewRaw("SELECT count(*) FILTER (WHERE name <> ?0), coalesce(max(role) FILTER (WHERE name = ?0), '') FROM flashgate_operators",
			operator.Name).Scan(ctx, &others, &oldRole)
		if err != nil {
			return err
		}
		if others >= maxOperators && oldRole == "" {
			return domain.Invalid("there are already %d operators; remove one first", maxOperators)
		}
		row := &operatorRow{Name: operator.Name, Role: operator.Role, TokenHash: domain.HashHex(token)}
		insert := tx.NewInsert().Model(row).Value("created_at", "?", o.pool.Now()).Returning("NULL")
		if _, err := tx.NewRaw("?", db.Upsert(insert, "name", "role", "token_hash", "created_at")).Exec(ctx); err != nil {
			return err
		}
		entry := domain.EntryOf(ctx, domain.OperatorAdd, operator.Name)
		if oldRole == "" {
			entry.Changes = append(entry.Changes, domain.EditOf("role", nil, operator.Role))
		} else if oldRole != operator.Role {
			entry.Changes = append(entry.Changes, domain.EditOf("role", oldRole, operator.Role))
		}
		return record.WriteLog(ctx, tx, entry)
	})
}

// RemoveOperator ends an operator's token. A repeat changes nothing.
func (o *Operators) RemoveOperator(ctx context.Context, name string) error {
	return o.change(ctx, func(ctx context.Context, tx bun.Tx) error {
		var removed []string
		if err := tx.NewRaw("DELETE FROM flashgate_operators WHERE name = ? RETURNING name", name).Scan(ctx, &removed); err != nil || len(removed) == 0 {
			return err
		}
		return record.WriteLog(ctx, tx, domain.EntryOf(ctx, domain.OperatorRemove, name))
	})
}

// List lists them all, by name.
func (o *Operators) List(ctx context.Context) ([]domain.Operator, error) {
	listed := []domain.Operator{}
	err := o.pool.Ask(ctx, o.pool.NewRaw("SELECT name, role, created_at FROM flashgate_operators ORDER BY name"), &listed)
	return listed, err
}
