package persistence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"
)

const ownTables = `(SELECT oid, relname, relrowsecurity FROM pg_class WHERE relkind = 'r' AND relname LIKE 'flashgate\_%' AND pg_table_is_visible(oid))`

// Supabase serves a table on the internet as soon as one of these roles may use it, and grants them every new one.
const webRoles = `(SELECT oid, rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated') AND rolname <> current_user)`

// Without these no order can be stored.
var essentialTables = []string{
	"flashgate_installation", "flashgate_sales", "flashgate_stock", "flashgate_orders", "flashgate_events", "flashgate_block_list", "flashgate_blocks",
}

func listTables(ctx context.Context, tx bun.Tx, condition string) (tables []string, err error) {
	err = tx.NewRaw("SELECT relname FROM "+ownTables+" AS t WHERE "+condition+" ORDER BY 1").Scan(ctx, &tables)
	return tables, err
}

// hideNewTables takes back what Supabase has granted on the tables that are not among the old ones.
func hideNewTables(ctx context.Context, tx bun.Tx, old []string) error {
	var roles []bun.Ident
	if err := tx.NewRaw("SELECT rolname FROM "+webRoles+" AS r").Scan(ctx, &roles); err != nil || len(roles) == 0 {
		return err
	}
	tables, err := listTables(ctx, tx, "true")
	for _, table := range tables {
		if err == nil && !slices.Contains(old, table) {
			_, err = tx.ExecContext(ctx, "REVOKE ALL ON ? FROM ?", bun.Ident(table), bun.List(roles))
		}
	}
	return err
}

// checkPrivileges refuses a role that could sell nothing, and warns of lesser gaps and of tables that are exposed.
func checkPrivileges(ctx context.Context, tx bun.Tx) (warnings []string, err error) {
	const may = "has_table_privilege(t.oid, '%s')"
	grant := func(tables []string) string {
		return fmt.Sprintf("the database role may not change all of Flashgate's tables; as their owner, run GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO this role",
			strings.Join(tables, ", "))
	}
	closed, err := listTables(ctx, tx, fmt.Sprintf("NOT ("+may+" AND "+may+" AND "+may+" AND "+may+")", "SELECT", "INSERT", "UPDATE", "DELETE"))
	if err != nil {
		return nil, err
	}
	if len(closed) > 0 {
		useless, err := listTables(ctx, tx, fmt.Sprintf("NOT ("+may+" AND "+may+")", "SELECT", "INSERT, UPDATE"))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(useless, func(table string) bool { return slices.Contains(essentialTables, table) }) {
			return nil, errors.New(grant(closed))
		}
		warnings = append(warnings, grant(closed))
	}
	exposed, err := listTables(ctx, tx, "NOT relrowsecurity AND EXISTS (SELECT FROM "+webRoles+
		" AS r WHERE has_table_privilege(r.oid, t.oid, 'SELECT, INSERT, UPDATE, DELETE'))")
	if len(exposed) > 0 {
		warnings = append(warnings, "Supabase's Data API may expose orders and addresses to anyone; run REVOKE ALL ON "+
			strings.Join(exposed, ", ")+" FROM anon, authenticated")
	}
	return warnings, err
}
