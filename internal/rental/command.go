package rental

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/cdp"
)

const maxOutput = 64 << 10

// stopAtEOF runs its argument when its input ends, as that does even if Bridle is killed.
const stopAtEOF = `trap '' HUP INT TERM; read -r _; trap - HUP INT TERM; eval "$1"`

// fromCommand runs the user's start command, which prints a CDP URL, perhaps a live view's, and exits.
func (r *Rental) fromCommand(ctx context.Context) error {
	env := append(os.Environ(), "SANDBOX_NAME=bridle-"+strings.ToLower(rand.Text()[:12]))
	if err := r.armStop(env); err != nil {
		return err
	}
	start := exec.CommandContext(ctx, "sh", "-c", r.config.Start)
	wait, err := begin(start, env)
	if err != nil {
		return err
	}
	printed, err := wait()
	if err != nil {
		return fmt.Errorf("the start command failed: %w", err)
	}
	urls := slices.DeleteFunc(strings.Split(strings.ReplaceAll(printed, "\r", ""), "\n"), func(line string) bool { return !isURL(line) })
	if len(urls) == 0 {
		return errors.New("the start command must print the browser's CDP URL on a line of its own, such as http://127.0.0.1:9222")
	}
	if len(urls) > 1 {
		r.liveView = func(context.Context, *cdp.Session) string { return urls[1] }
	}
	return poll(ctx, func() error { return r.connect(ctx, urls[0], nil) })
}

func (r *Rental) armStop(env []string) error {
	stop := exec.Command("sh", "-c", stopAtEOF, "sh", r.config.Stop)
	lifeline, err := stop.StdinPipe()
	if err != nil {
		return err
	}
	wait, err := begin(stop, env)
	if err != nil {
		return err
	}
	r.release = func(ctx context.Context) error {
		_ = lifeline.Close()
		defer context.AfterFunc(ctx, func() { _ = stop.Process.Kill() })()
		if _, err := wait(); err != nil {
			return fmt.Errorf("the stop command failed: %w", err)
		}
		return nil
	}
	return nil
}

// begin starts cmd with its output in a file, since a pipe would stay open in whatever it leaves running.
// A failure's error ends with the last that it printed to stderr.
func begin(cmd *exec.Cmd, env []string) (wait func() (stdout string, err error), err error) {
	stdout, readStdout, err := capture()
	if err != nil {
		return nil, err
	}
	stderr, readStderr, err := capture()
	if err == nil {
		cmd.Env, cmd.Stdout, cmd.Stderr = env, stdout, stderr
		if err = cmd.Start(); err != nil {
			readStderr()
		}
	}
	if err != nil {
		readStdout()
		return nil, err
	}
	return func() (string, error) {
		err := cmd.Wait()
		if complaint := strings.TrimSpace(readStderr()); err != nil && complaint != "" {
			err = fmt.Errorf("%w: %q", err, complaint[max(0, len(complaint)-300):])
		}
		return readStdout(), err
	}, nil
}

// capture returns a file, and a function that returns its end and removes it.
func capture() (file *os.File, finish func() string, err error) {
	if file, err = os.CreateTemp("", "bridle-command-"); err != nil {
		return nil, nil, err
	}
	_ = os.Remove(file.Name()) // where an open file can be, a crash then leaves none
	return file, func() string {
		defer os.Remove(file.Name())
		defer file.Close()
		size, _ := file.Seek(0, io.SeekEnd)
		text, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-maxOutput), maxOutput))
		return string(text)
	}, nil
}
