//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"net"
)

func (l *local) startInNamespaces(context.Context) (net.Listener, error) {
	return nil, errors.ErrUnsupported // Validate has refused it
}

func diagnoseNamespaces(context.Context) []Check { return nil }

// totalMemory is not known here.
func totalMemory() int64 { return 0 }
