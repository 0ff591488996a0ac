// Package parallel runs independent jobs on all cores, with results that do not depend
// on the number of cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns job(0) to job(count-1), in that order, and shows them on progress as
// the named stage. If jobs fail, it returns the error of the first in order.
// A job that needs random numbers should seed them from its index.
func Map[T any](progress *Progress, stage string, count int, job func(i int) (T, error)) ([]T, error) {
	progress.begin(stage, count)
	defer progress.end()

	results, errs := make([]T, count), make([]error, count)
	var (
		nextIndex atomic.Int64
		failed    atomic.Bool
		workers   sync.WaitGroup
	)
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			// Jobs start in index order and always finish, so every job before a failure
			// runs.
			for !failed.Load() {
				i := int(nextIndex.Add(1)) - 1
				if i >= count {
					return
				}
				if results[i], errs[i] = job(i); errs[i] != nil {
					failed.Store(true)
				}
				progress.step()
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
