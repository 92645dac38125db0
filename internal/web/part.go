package web

import (
	"net/http"

	"handoffd/internal/errcode"
)

// A part is one read of a screen, which can fail while the others are shown. A template draws it as
//
//	{{with .Part.Problem}}{{template "problem" .}}{{else}} … .Part.Value … {{end}}
type part[T any] struct {
	Value   T
	Problem *errcode.Error
}

// readPart is read for one part of a screen.
func readPart[T any](v *visit, name string, in any) part[T] {
	value, err := read[T](v, name, in)
	return part[T]{Value: value, Problem: failure(err)}
}

// status is the status of a screen whose main part this is. A gated read is a setting, so the screen has not failed.
func (p part[T]) status() int {
	if p.Problem != nil && p.Problem.Code == errcode.PolicyViolation {
		return http.StatusOK
	}
	return status(p.Problem)
}
