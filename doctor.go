package bridle

import (
	"context"
	"os"

	"github.com/bridle-agent/bridle/internal/model"
	"github.com/bridle-agent/bridle/internal/sandbox"
)

// Check is one finding of [Doctor]: its Name, whether it is OK, a Detail, and
// the command or step that would Fix it.
type Check = sandbox.Check

// Doctor says what a run with cfg would lack. It downloads nothing, and spends no tokens.
func Doctor(ctx context.Context, cfg Config) []Check {
	settings, err := settle(cfg, "")
	if err != nil {
		return []Check{{Name: "settings", Detail: err.Error()}}
	}
	cfg = settings.cfg
	return append(sandbox.Diagnose(ctx, cfg.Sandbox), CheckModel(ctx, cfg), checkHome(cfg.Home))
}

// CheckModel is the one finding of [Doctor] that needs no browser: which model a run would use.
func CheckModel(ctx context.Context, cfg Config) Check {
	var name string
	config, err := cfg.model()
	if err == nil {
		name, err = model.Describe(ctx, config)
	}
	if err != nil {
		return Check{Name: "model", Detail: err.Error()}
	}
	return Check{Name: "model", OK: true, Detail: name}
}

func checkHome(home string) Check {
	err := os.MkdirAll(home, 0o700)
	var probe string
	if err == nil {
		probe, err = os.MkdirTemp(home, "doctor-")
	}
	if err == nil {
		err = os.Remove(probe)
	}
	if err != nil {
		return Check{Name: "home", Detail: err.Error(), Fix: "set BRIDLE_HOME to a folder that you can write to"}
	}
	return Check{Name: "home", OK: true, Detail: home}
}
