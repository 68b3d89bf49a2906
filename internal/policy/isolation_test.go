package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStrongestMinimumIsolationHolds(t *testing.T) {
	file := filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(file, []byte("min_isolation: browser\nroles:\n  lax: {min_isolation: remote}\n  strict: {min_isolation: namespaces}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ role, flag, has, want string }{
		{"", "", "browser", "<nil>"},
		{"strict", "", "namespaces", "<nil>"},
		{"", "", "remote", "isolation browser or stronger, and this sandbox has remote"},
		{"lax", "proxy", "proxy", "isolation browser or"},
		{"strict", "", "namespaces+display", "isolation namespaces or"},
		{"", "namespaces", "browser", "isolation namespaces or"},
		{"", "vm", "namespaces", `unknown isolation "vm"`},
	} {
		if _, err := New(Config{File: file, Role: c.role, MinIsolation: c.flag, Isolation: c.has}); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
