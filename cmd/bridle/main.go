// Command bridle runs a plain-language task in a sandboxed browser and returns
// checked JSON. It is a thin caller of package bridle; see docs/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/terminal"
)

func main() {
	tty := terminal.New(os.Stdin, os.Stderr)
	ctx := untilInterrupted()
	err := newRoot(tty).ExecuteContext(ctx)
	tty.Busy("")
	if code, reported := errors.AsType[exitCode](err); reported {
		os.Exit(int(code))
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		tty.Printf(terminal.Warning, "bridle: cancelled")
		os.Exit(bridle.Cancelled.ExitCode())
	case errors.Is(err, syscall.EPIPE): // the reader has all it wants, as with `| head`
		os.Exit(128 + int(syscall.SIGPIPE))
	default:
		tty.Printf(terminal.Bad, "bridle: %v", err)
		os.Exit(bridle.ExitCode(err))
	}
}

// exitCode is the error of a command that has already said what went wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// untilInterrupted ends at the first signal, for a clean stop. A second one kills.
func untilInterrupted() context.Context {
	// A closed pipe must not end the process before its sandbox is removed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx
}

func newRoot(tty *terminal.Terminal) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "bridle",
		Short: "Bridle does a plain-language task in a sandboxed browser and returns checked JSON.",
		Example: `  bridle doctor
  bridle run "Find the status of order PO-2026-1001" --url https://portal.example.com --json`,
		Version:       bridle.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	add := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	add("Use the browser", newRun(tty), newReplay(tty), newExport(), newFlow(tty), newBatch(tty), newResume(tty), newObserve(tty), newRead(tty), newMCP(tty))
	add("Test", newEval(tty))
	add("Serve", newServe(tty), newWorker(tty), newKey(tty))
	add("Look back", newRuns(tty), newShow(), newReport(), newVerify(tty))
	add("Control access", newLogin(tty), newProfile(tty), newSecret(tty), newPolicy(tty), newTemplates(), newNotes(tty))
	const setUp = "Set up"
	add(setUp, newDoctor(tty), newDemo(), newVersion())
	root.SetCompletionCommandGroupID(setUp)
	root.SetVersionTemplate("bridle {{.Version}}\n")
	addHelp(root, setUp)
	return root
}
