package hook

import (
	"sync"
	"time"

	"handoffd/store"
)

// A lease is one process's bid to be the only one at a job.
type lease struct {
	store.Lease
	process Process
}

// during runs work and keeps the lease alive meanwhile. It does nothing if another process has the job.
// A process that is suspended loses the lease, so work must renew it in each transaction that records progress.
func (l lease) during(work func() error) error {
	var taken bool
	err := l.process.Store.Write(func(tx *store.Tx) (err error) {
		taken, err = tx.TakeLease(l.Lease, l.process.Now())
		return err
	})
	if err != nil {
		return err
	}
	if !taken {
		return nil
	}
	done := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() { l.keepRenewing(done) })
	err = work()
	close(done)
	renewer.Wait()
	_ = l.process.Store.Write(func(tx *store.Tx) error { return tx.EndLease(l.Lease) }) // or else it lapses
	return err
}

func (l lease) keepRenewing(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(store.LeaseLife / 4):
		}
		// After a failure there is time for more tries, and a lost lease only repeats work.
		_ = l.process.Store.Write(func(tx *store.Tx) error {
			_, err := tx.RenewLease(l.Lease, l.process.Now())
			return err
		})
	}
}
