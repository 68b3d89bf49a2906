package sandbox_test

import (
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/sandbox"
	"github.com/bridle-agent/bridle/internal/service"
)

func TestConformanceOfAnotherBridle(t *testing.T) {
	const token = "a-token-for-this-test"
	sandbox.Conform(t, func(sites []string, ca string) sandbox.Config {
		node, err := api.StartNode(t.Context(), api.NodeConfig{Listen: "127.0.0.1:0", FirstToken: token, Pool: bridle.PoolSize{Max: 1}, Service: service.Config{Run: bridle.Config{
			Home: t.TempDir(), Policy: bridle.Policy{Sites: sites, Writes: bridle.WritesAllow}, Sandbox: bridle.Sandbox{CAs: []string{ca}},
		}}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if n := node.Service.Self().Pool.InUse; n != 0 {
				t.Errorf("the server still has %d sandboxes", n)
			}
			if err := node.Close(); err != nil {
				t.Error(err)
			}
		})
		t.Setenv("BRIDLE_SANDBOX_TOKEN", token)
		return sandbox.Config{Remote: bridle.Remote{Provider: "bridle", URLs: []string{node.URL}}}
	})
}
