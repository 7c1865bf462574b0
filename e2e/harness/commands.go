package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Command is one run of kedahealth or of another client of the cluster.
type Command struct {
	// Program is the path to run. The default is kedahealth.
	Program string
	Args    []string
	// Kubeconfig defaults to the administrator's.
	Kubeconfig string
	Stdin      string
	// Env holds extra NAME=value pairs.
	Env []string
}

// Result is how a Command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", r.ExitCode, r.Stdout, r.Stderr)
}

// Expect fails the test unless the command ended with this code and printed
// each of the texts, on either stream.
func (r Result) Expect(tb testing.TB, exitCode int, texts ...string) Result {
	tb.Helper()
	if r.ExitCode != exitCode {
		tb.Fatalf("want exit code %d, got %s", exitCode, r)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			tb.Fatalf("want %q in the output, got %s", text, r)
		}
	}
	return r
}

// Binary returns the path of kedahealth, built from the checkout.
func (c *Cluster) Binary(tb testing.TB) string {
	tb.Helper()
	c.build.once(tb, func() {
		// A lasting place lets go build skip the link when nothing has changed.
		root := Root(tb)
		dir, unlock := lockCacheDir(tb, "kedahealth-"+digest(root))
		defer unlock()
		c.binary = filepath.Join(dir, "kedahealth")
		command(tb, root, "go", "build", "-o", c.binary, "./cmd/kedahealth")
	})
	return c.binary
}

// Run runs kedahealth as the administrator.
func (c *Cluster) Run(tb testing.TB, args ...string) Result {
	tb.Helper()
	return c.Spawn(tb, Command{Args: args}).Wait()
}

// Kubectl runs a kubectl command that must succeed, and returns its output.
func (c *Cluster) Kubectl(tb testing.TB, args ...string) string {
	tb.Helper()
	return c.Spawn(tb, Command{Program: Program(tb, "kubectl"), Args: args}).Wait().Expect(tb, 0).Stdout
}

// Running is a Command under way. It is killed when its test ends.
type Running struct {
	child          *child
	stdout, stderr output
}

// Spawn starts a command without waiting for it.
func (c *Cluster) Spawn(tb testing.TB, command Command) *Running {
	tb.Helper()
	if command.Program == "" {
		command.Program = c.Binary(tb)
	}
	if command.Kubeconfig == "" {
		command.Kubeconfig = c.Kubeconfig
	}
	r := new(Running)
	cmd := exec.CommandContext(tb.Context(), command.Program, command.Args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.state, "KUBECONFIG=" + command.Kubeconfig}, command.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(command.Stdin), &r.stdout, &r.stderr
	r.child = startChild(tb, cmd)
	tb.Cleanup(r.child.kill)
	return r
}

// Wait blocks until the command ends, and kills one that hangs.
func (r *Running) Wait() Result {
	select {
	case <-r.child.done:
	case <-time.After(3 * Patience):
		r.child.kill()
	}
	return Result{Stdout: r.stdout.String(), Stderr: r.stderr.String(), ExitCode: r.child.cmd.ProcessState.ExitCode()}
}

// Interrupt presses Ctrl-C and waits for the command to end.
func (r *Running) Interrupt() Result {
	_ = r.child.cmd.Process.Signal(os.Interrupt)
	return r.Wait()
}

// Exited reports whether the command has ended.
func (r *Running) Exited() bool { return r.child.exited() }

// PID returns the command's process id.
func (r *Running) PID() int { return r.child.cmd.Process.Pid }

// State returns the resources that the command used, once Wait has returned.
func (r *Running) State() *os.ProcessState { return r.child.cmd.ProcessState }

// Output returns what the command has printed so far on both streams.
func (r *Running) Output() string { return r.stdout.String() + r.stderr.String() }

// AwaitOutput waits until the command has printed text on either stream.
func (r *Running) AwaitOutput(tb testing.TB, text string) {
	tb.Helper()
	Eventually(tb, fmt.Sprintf("%q is printed", text), func() error {
		exited := r.Exited()
		if strings.Contains(r.Output(), text) {
			return nil
		}
		if exited {
			tb.Fatalf("ended without printing %q: %s", text, r.Wait())
		}
		return fmt.Errorf("so far:\n%s", r.Output())
	})
}

// output is a buffer that may be read while a command writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
