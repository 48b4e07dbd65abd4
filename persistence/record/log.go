package record

import (
	"context"
	"fmt"

	"github.com/segmentio/encoding/json"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"github.com/flashgate/flashgate/internal/domain"
	"github.com/flashgate/flashgate/persistence/db"
)

// LogEntry is a row of the log.
type LogEntry struct {
	bun.BaseModel `bun:"table:flashgate_log"`

	ID       string `bun:",pk"`
	At       domain.Time
	Operator string
	Action   domain.Action
	Target   string
	SaleID   string
	Edits    string
}

var logTable = db.Table[*LogEntry]{
	Name: "flashgate_log",
	Fixed: []db.Column[*LogEntry]{
		db.Text("id", func(e *LogEntry) string { return e.ID }),
		db.Number("at", func(e *LogEntry) domain.Time { return e.At }),
		db.Text("operator", func(e *LogEntry) string { return e.Operator }),
		db.Text("action", func(e *LogEntry) domain.Action { return e.Action }),
		db.Text("target", func(e *LogEntry) string { return e.Target }),
		db.Text("sale_id", func(e *LogEntry) string { return e.SaleID }),
		db.Text("edits", func(e *LogEntry) string { return e.Edits }),
	},
}

// InsertLog stores entries.
func InsertLog(conn bun.IDB, at domain.Time, entries ...domain.LogEntry) schema.QueryAppender {
	rows := make([]*LogEntry, len(entries))
	for i, entry := range entries {
		rows[i] = &LogEntry{ID: domain.NewLogID(at), At: at, Operator: entry.Operator, Action: entry.Action, Target: entry.Target, SaleID: entry.SaleID}
		if len(entry.Changes) > 0 {
			edits, _ := json.Marshal(entry.Changes) // Its values are JSON already.
			rows[i].Edits = string(edits)
		}
	}
	return logTable.Insert(conn, rows)
}

// WriteLog is for a change that does not pass a sale's door. An entry with no operator is dropped.
func WriteLog(ctx context.Context, tx bun.Tx, entry domain.LogEntry) error {
	if entry.Operator == "" {
		return nil
	}
	now, err := db.ReadClock(ctx, tx)
	if err == nil {
		_, err = tx.NewRaw("?", InsertLog(tx, now, entry)).Exec(ctx)
	}
	if err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	return nil
}
