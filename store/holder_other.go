//go:build !linux && !darwin

package store

// holderFinder finds nobody: Windows does not say who holds a lock.
type holderFinder struct{}

func (holderFinder) find(string) *process { return nil }
