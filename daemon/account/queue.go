// Package account identifies accounts, and serialises the access to each one's state.
//
// All work on an account is a job in its queue. Jobs run one at a time, in order,
// so an update that Commit has queued is on disk before the next attempt is verified.
package account

import (
	"errors"
	"log/slog"
	"sync"

	"keytempo/daemon/store"
)

var (
	errClosed   = errors.New("keytempod is stopping")
	errInternal = errors.New("internal error")
)

// A Job has sole access to an account until it returns. It must not keep the
// pointer, or wait for another job.
type Job func(*Account) error

// A Registry holds the queues. It is safe for concurrent use.
type Registry struct {
	store   *store.Store
	log     *slog.Logger
	workers sync.WaitGroup

	mu     sync.Mutex
	queues map[store.AccountID]*queue // only of accounts with jobs or with state in memory
	closed bool
}

type queue struct {
	account Account  // owned by the worker
	jobs    []func() // the first is running
}

// NewRegistry returns a registry of the accounts in s.
func NewRegistry(s *store.Store, log *slog.Logger) *Registry {
	return &Registry{store: s, log: log, queues: map[store.AccountID]*queue{}}
}

// Run queues job and returns its result.
func (r *Registry) Run(id store.AccountID, job Job) error {
	result := make(chan error, 1)
	r.Submit(id, job, func(err error) { result <- err })
	return <-result
}

// Submit queues job. done gets its result, or an error if the registry is closed.
func (r *Registry) Submit(id store.AccountID, job Job, done func(error)) {
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		done(errClosed)
		return
	}
	defer r.mu.Unlock()
	q := r.queues[id]
	if q == nil {
		q = &queue{account: Account{ID: id, store: r.store, log: r.log.With("user", id.Name)}}
		r.queues[id] = q
	}
	q.jobs = append(q.jobs, func() { done(runJob(job, &q.account)) })
	if len(q.jobs) == 1 {
		r.workers.Go(func() { r.drainQueue(q) })
	}
}

// runJob keeps a fault in one job from taking the daemon from every enforced account.
func runJob(job Job, a *Account) (err error) {
	defer func() {
		if recover() != nil { // the value might hold a secret
			err = errInternal
		}
	}()
	return job(a)
}

func (r *Registry) drainQueue(q *queue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(q.jobs) > 0 {
		job := q.jobs[0]
		r.mu.Unlock()
		job()
		q.account.flushIfRequested()
		r.mu.Lock()
		q.jobs[0], q.jobs = nil, q.jobs[1:]
	}
	if !q.account.hasMemoryState() {
		delete(r.queues, q.account.ID)
	}
}

// Close waits for the queued jobs, and rejects later ones.
func (r *Registry) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.workers.Wait()
}
