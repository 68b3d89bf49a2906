package rental

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
)

var turns atomic.Uint32

// fromList takes the browsers in turn, and passes over those that do not answer.
func (r *Rental) fromList(ctx context.Context) error {
	r.Shared = true
	urls := r.config.URLs
	first := int((turns.Add(1) + uint32(os.Getpid())) % uint32(len(urls))) // so that single runs spread too
	var failures []error
	for i := range urls {
		err := r.connect(ctx, urls[(first+i)%len(urls)], nil)
		if err == nil {
			return nil
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
