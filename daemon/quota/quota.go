// Package quota counts open attempts against each origin's policy.Quota.
package quota

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// A Table holds the usage of each origin. The zero value is empty, and it is safe for concurrent use.
type Table struct {
	mu       sync.Mutex
	byOrigin map[string]*Usage // at most two for each user who has logged in
}

// Usage is what one origin has in progress.
type Usage struct {
	openAttempts chan struct{} // an element for each
	limiter      *rate.Limiter
	verifying    sync.Mutex
}

// Acquire counts one open attempt, or fails at once. The caller must call Release.
func (t *Table) Acquire(quota policy.Quota, now time.Time) (*Usage, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	usage := t.byOrigin[quota.Origin]
	if usage == nil {
		usage = &Usage{openAttempts: make(chan struct{}, quota.MaxOpenAttempts), limiter: rate.NewLimiter(rate.Every(quota.Interval), quota.Burst)}
		if t.byOrigin == nil {
			t.byOrigin = map[string]*Usage{}
		}
		t.byOrigin[quota.Origin] = usage
	}
	if len(usage.openAttempts) == cap(usage.openAttempts) || !usage.limiter.AllowN(now, 1) {
		return nil, fmt.Errorf("%w: too many attempts at once from %s", api.ErrLimitExceeded, quota.Origin)
	}
	usage.openAttempts <- struct{}{}
	return usage, nil
}

// Release reverses one Acquire.
func (u *Usage) Release() { <-u.openAttempts }

// RunExclusive runs verify, which derives a key, after the origin's earlier calls.
// A flood thus queues behind itself, and delays another origin by one derivation at most.
func (u *Usage) RunExclusive(verify func() error) error {
	u.verifying.Lock()
	defer u.verifying.Unlock()
	return verify()
}
