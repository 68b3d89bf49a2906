package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
)

var postgresReady = regexp.MustCompile(`ready to accept connections`)

// Postgres is a running PostgreSQL. It listens only on a socket in its own folder.
type Postgres struct {
	bin, dir  string
	server    *Site
	databases atomic.Int32
}

// StartPostgres starts Debian's PostgreSQL.
func StartPostgres(ctx context.Context) (p *Postgres, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is valid
	if len(found) == 0 {
		return nil, fmt.Errorf("PostgreSQL is %w", ErrNotInstalled)
	}
	p = &Postgres{bin: filepath.Dir(found[len(found)-1])}
	if p.dir, err = os.MkdirTemp("", "bridle-postgres-"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		err = exec.CommandContext(ctx, "chown", "nobody", p.dir).Run()
	}
	if err == nil {
		err = p.do(ctx, "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=trust", "--username=bridle", "-D", p.data())
	}
	if err == nil {
		err = p.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

func (p *Postgres) data() string { return filepath.Join(p.dir, "data") }

// command runs as nobody in root's place, whom PostgreSQL refuses.
func (p *Postgres) command(program string, args ...string) []string {
	command := append([]string{filepath.Join(p.bin, program)}, args...)
	if os.Geteuid() == 0 {
		return slices.Concat([]string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}, command)
	}
	return command
}

func (p *Postgres) do(ctx context.Context, program string, args ...string) error {
	command := p.command(program, args...)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir = p.dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (p *Postgres) start(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "bridle-testbed-")
	if err == nil {
		// What is committed outlives a crash of the server without fsync; only the machine's would lose it.
		p.server, err = run(ctx, scratch, postgresReady, p.command("postgres", "-D", p.data(), "-k", p.dir, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "max_connections=300"))
	}
	return err
}

// NewDatabase returns the URL of a new, empty database.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("test", p.databases.Add(1))
	return "postgres://bridle@/" + name + "?host=" + p.dir, p.do(ctx, "createdb", "-h", p.dir, "-U", "bridle", name)
}

// Crash stops the server at once, calls meanwhile, and starts it again.
func (p *Postgres) Crash(ctx context.Context, meanwhile func()) error {
	if err := p.halt(); err != nil {
		return err
	}
	meanwhile()
	return p.start(ctx)
}

func (p *Postgres) halt() error {
	return errors.Join(p.do(context.Background(), "pg_ctl", "stop", "-m", "immediate", "-D", p.data()), p.server.Close())
}

// Close stops the server and removes its data.
func (p *Postgres) Close() error { return errors.Join(p.halt(), os.RemoveAll(p.dir)) }
