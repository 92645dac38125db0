package action

import (
	"sync"
	"time"

	"handoffd/store"
)

// underLease runs work and keeps the lease alive meanwhile. It does nothing if another process has the job.
// A process that is suspended loses the lease, so work must renew it in each transaction that records progress.
func (w *Watcher) underLease(lease store.Lease, work func() error) error {
	var taken bool
	err := w.store.Write(func(tx *store.Tx) (err error) {
		taken, err = tx.TakeLease(lease, w.now())
		return err
	})
	if err != nil || !taken {
		return err
	}
	done := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() { w.keepRenewing(lease, done) })
	err = work()
	close(done)
	renewer.Wait()
	_ = w.store.Write(func(tx *store.Tx) error { return tx.EndLease(lease) }) // or else it lapses
	return err
}

func (w *Watcher) keepRenewing(lease store.Lease, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(store.LeaseLife / 4):
		}
		// After a failure there is time for more tries, and a lost lease only repeats work.
		_ = w.store.Write(func(tx *store.Tx) error {
			_, err := tx.RenewLease(lease, w.now())
			return err
		})
	}
}
