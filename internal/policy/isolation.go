package policy

import (
	"fmt"
	"slices"
)

// isolation is a sandbox's level, or "" for none.
type isolation string

// isolations are package sandbox's levels, weakest first.
var isolations = []isolation{"remote", "proxy", "browser", "namespaces+display", "namespaces"}

func (i isolation) Check() error { return oneOf("isolation", i, isolations...) }

func (i isolation) orStronger(other isolation) isolation {
	if slices.Index(isolations, other) > slices.Index(isolations, i) {
		return other
	}
	return i
}

// admits holds a run's isolation to the file's minimum, i, and to its own.
func (i isolation) admits(c Config) error {
	own, has := isolation(c.MinIsolation), isolation(c.Isolation)
	if err := own.Check(); own != "" && err != nil {
		return err
	}
	if least := i.orStronger(own); has != "" && has.orStronger(least) != has {
		return fmt.Errorf("the policy demands the isolation %s or stronger, and this sandbox has %s; choose another sandbox", least, has)
	}
	return nil
}
