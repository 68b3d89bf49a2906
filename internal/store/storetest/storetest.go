// Package storetest runs a test on each database that the store can use.
package storetest

import (
	"testing"

	"github.com/bridle-agent/bridle/internal/testbed"
)

// Each runs a test on SQLite and on PostgreSQL. database is the URL for store.Open.
func Each(t *testing.T, test func(t *testing.T, database string)) {
	Suite(t, map[string]func(*testing.T, string){"": test})
}

// Suite is Each for several tests, which share one server and run in parallel, each on a new database.
func Suite(t *testing.T, tests map[string]func(t *testing.T, database string)) {
	runAll := func(t *testing.T, newDatabase func(*testing.T) string) {
		for name, test := range tests {
			if name == "" {
				test(t, newDatabase(t))
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newDatabase(t))
			})
		}
	}
	t.Run("sqlite", func(t *testing.T) { runAll(t, func(*testing.T) string { return "" }) })
	t.Run("postgres", func(t *testing.T) {
		server := testbed.For(t, testbed.StartPostgres)
		runAll(t, func(t *testing.T) string {
			database, err := server.NewDatabase(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return database
		})
	})
}
