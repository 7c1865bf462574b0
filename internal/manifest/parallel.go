package manifest

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// inParallel maps f over items on every core. Its outcome is that of a plain
// loop: the results in order, or the error of the first item that fails.
func inParallel[In, Out any](items []In, f func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(items)), make([]error, len(items))
	var taken atomic.Int64
	var failed atomic.Bool
	work := func() {
		for !failed.Load() {
			i := int(taken.Add(1)) - 1
			if i >= len(items) {
				return
			}
			if results[i], errs[i] = f(items[i]); errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(len(items), runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
