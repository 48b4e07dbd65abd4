package db

import (
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect"
	"github.com/uptrace/bun/dialect/pgdialect"
	"github.com/uptrace/bun/schema"
)

// Upsert changes many rows with one statement in both dialects.
func Upsert(insert *bun.InsertQuery, key bun.Safe, columns ...bun.Ident) schema.QueryAppender {
	return insert.On("CONFLICT (?) DO UPDATE", key).Set("?", assignments(columns, "EXCLUDED"))
}

func assignments(columns []bun.Ident, from bun.Safe) bun.ListValues {
	var list []schema.QueryAppender
	for _, column := range columns {
		list = append(list, bun.SafeQuery("? = ?.?", column, from, column))
	}
	return bun.List(list)
}

// Column is one column of rows of type R, which bun can also take as models.
type Column[R any] struct {
	name    bun.Ident
	sqlType bun.Safe
	// values is one array, or one value where all rows agree. Postgres parses and runs that much faster than one list a row.
	values func([]R) (values any, isArray bool)
}

// Text makes a column of that type, as Number and Flag do.
func Text[R any, V ~string](name bun.Ident, of func(R) V) Column[R] {
	return column(name, "text", func(row R) string { return string(of(row)) })
}

// Quoted is Text for a value that quotes itself, in a table that is written one row at a time.
func Quoted[R any, V comparable](name bun.Ident, of func(R) V) Column[R] {
	return column(name, "text", of)
}

// Number is Text for bigint.
func Number[R any, V ~int64](name bun.Ident, of func(R) V) Column[R] {
	return column(name, "bigint", func(row R) int64 { return int64(of(row)) })
}

// Flag is Text for boolean.
func Flag[R any](name bun.Ident, of func(R) bool) Column[R] { return column(name, "boolean", of) }

func column[R any, V comparable](name bun.Ident, sqlType bun.Safe, of func(R) V) Column[R] {
	return Column[R]{name, sqlType, func(rows []R) (any, bool) {
		first := of(rows[0])
		if !slices.ContainsFunc(rows[1:], func(row R) bool { return of(row) != first }) {
			return first, false
		}
		values := make([]V, len(rows))
		for i, row := range rows {
			values[i] = of(row)
		}
		return pgdialect.Array(values), true
	}}
}

// Table writes many rows at once. The first of its Fixed columns is id, the key.
type Table[R any] struct {
	Name            bun.Safe
	Fixed, Changing []Column[R]
}

func selectList[R any](rows []R, columns ...[]Column[R]) (names []bun.Ident, values []schema.QueryAppender) {
	for _, column := range slices.Concat(columns...) {
		value, isArray := column.values(rows)
		format := "CAST(? AS ?)"
		if isArray {
			format = "unnest(?::?[])"
		} else if len(rows) == 1 {
			// A lone row's values go straight into their columns, which give them their types.
			format = "?"
		}
		names, values = append(names, column.name), append(values, bun.SafeQuery(format, value, column.sqlType))
	}
	return names, values
}

// Insert stores new rows.
func (t Table[R]) Insert(conn bun.IDB, rows []R) schema.QueryAppender {
	if conn.Dialect().Name() != dialect.PG {
		return conn.NewInsert().Model(&rows).ModelTableExpr("?", t.Name)
	}
	names, values := selectList(rows, t.Fixed, t.Changing)
	if len(rows) == 1 {
		return conn.NewRaw("INSERT INTO ? (?) VALUES (?)", t.Name, bun.List(names), bun.List(values))
	}
	return conn.NewRaw("INSERT INTO ? (?) SELECT ?", t.Name, bun.List(names), bun.List(values))
}

// blanks are written into a guarded statement's text, which costs less than a parameter.
var blanks = map[any]string{"": "''", int64(0): "0", false: "false", "null": "'null'"}

// InsertIn is Insert as a write of a guarded statement.
func (t Table[R]) InsertIn(g *Guarded, rows []R) {
	var names, values []string
	for _, column := range slices.Concat(t.Fixed, t.Changing) {
		value, isArray := column.values(rows)
		var text string
		if isArray {
			text = "unnest(" + g.Param(value, column.sqlType+"[]") + ")"
		} else if text = blanks[value]; text == "" {
			text = g.Param(value, column.sqlType)
		}
		names, values = append(names, string(column.name)), append(values, text)
	}
	g.Then("INSERT INTO " + string(t.Name) + " (" + strings.Join(names, ", ") + ") SELECT " + strings.Join(values, ", ") + " FROM guard")
}

// Upsert stores new and changed rows, in the order given.
func (t Table[R]) Upsert(conn bun.IDB, rows []R) schema.QueryAppender {
	var changing []bun.Ident
	for _, column := range t.Changing {
		changing = append(changing, column.name)
	}
	return conn.NewRaw("? ON CONFLICT (id) DO UPDATE SET ?", t.Insert(conn, rows), assignments(changing, "EXCLUDED"))
}

// Update stores what can change in rows that exist.
func (t Table[R]) Update(conn bun.IDB, rows []R) schema.QueryAppender {
	if conn.Dialect().Name() != dialect.PG {
		return t.Upsert(conn, rows)
	}
	names, values := selectList(rows, t.Fixed[:1], t.Changing)
	if len(rows) == 1 {
		// A lone change is spared the planning of a join.
		return conn.NewRaw("UPDATE ? SET (?) = (?) WHERE id = ?", t.Name, bun.List(names[1:]), bun.List(values[1:]), values[0])
	}
	return conn.NewRaw("UPDATE ? AS t SET ? FROM (SELECT ?) AS u (?) WHERE t.id = u.id", t.Name, assignments(names[1:], "u"), bun.List(values), bun.List(names))
}

// JSON is Text for a value that is stored as JSON.
func JSON[R, V any](name bun.Ident, of func(R) V) Column[R] {
	return column(name, "text", func(row R) string {
		encoded, _ := json.Marshal(of(row)) // These types have nothing that could fail to encode.
		return string(encoded)
	})
}

// List is JSON for a list that is often the same in all rows, and is then encoded only once.
func List[R any, V comparable](name bun.Ident, of func(R) []V) Column[R] {
	return Column[R]{name, "text", func(rows []R) (any, bool) {
		if !slices.ContainsFunc(rows, func(row R) bool { return !slices.Equal(of(row), of(rows[0])) }) {
			rows = rows[:1]
		}
		return JSON(name, of).values(rows)
	}}
}
