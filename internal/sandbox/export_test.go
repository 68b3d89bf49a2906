package sandbox

import (
	"strconv"
	"testing"
)

// Conform is for a provider whose server imports this package. That server must open sites, and trust ca.
func Conform(t *testing.T, provide func(sites []string, ca string) Config) {
	conform(t, func(t *testing.T, c *trial) Config {
		c.liveView = "/sandbox/"
		return provide([]string{c.plain.Listener.Addr().String(), c.secure.Listener.Addr().String(), "localhost:" + strconv.Itoa(c.plain.port())}, c.secure.ca(t))
	})
}
