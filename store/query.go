package store

import "strings"

// collect returns every row as a T; fields says where in a T the columns go.
func collect[T any](tx *Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var row, zero T
	all := []T{}
	err := tx.each(query, args, fields(&row), func() error {
		all = append(all, row)
		row = zero
		return nil
	})
	return all, err
}

// one returns the first of what collect returned, or nil.
func one[T any](all []T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, nil
	}
	return &all[0], nil
}

// alone is the fields function for a row of one column.
func alone[T any](v *T) []any { return []any{v} }

// conditions builds a WHERE clause from fixed fragments; values are always bound.
type conditions struct {
	terms []string
	args  []any
}

func (w *conditions) add(when bool, term string, args ...any) {
	if when {
		w.terms = append(w.terms, term)
		w.args = append(w.args, args...)
	}
}

func (w *conditions) String() string {
	if len(w.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.terms, " AND ")
}

func placeholders(n int) string { return strings.Repeat("?, ", n-1) + "?" }
