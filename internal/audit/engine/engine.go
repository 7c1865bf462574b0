// Package engine runs other people's health checks. It does so in a child process,
// because neither the Lua VM nor CEL can bound the memory that one step takes.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/lua"
)

// Check is a Lua script or a set of CEL expressions, whichever is not empty.
type Check struct {
	Lua lua.Script
	CEL flux.Check
}

// Answer is what a check made of an object.
type Answer struct {
	// Status is in the words of the check's host.
	Status string
	// Error is set instead when the check could not be compiled, threw or was stopped.
	Error string
	// Final is set with Error when other objects would fare no better, or cost as dearly.
	Final bool
}

type request struct {
	Check  Check
	Object json.RawMessage
}

// patience is for a step that cannot be interrupted, such as one pattern match. It is
// well above [lua.TimeLimit] because it includes compiling the check.
const patience = 5 * time.Second

// Runner hands checks to a process that calls [Serve], and replaces that process when a
// check has ended it. It is for use by one goroutine.
type Runner struct {
	// Command makes the process.
	Command func(context.Context) *exec.Cmd

	process  *exec.Cmd
	requests *json.Encoder
	answers  *json.Decoder
}

// Run runs a check on an object. An error is the runner's own, never the check's.
func (r *Runner) Run(ctx context.Context, check Check, obj map[string]any) (Answer, error) {
	encoded, err := json.Marshal(obj)
	if err != nil {
		return Answer{}, err
	}
	if r.process == nil {
		if err := r.start(ctx); err != nil {
			return Answer{}, fmt.Errorf("starting the process that runs checks: %w", err)
		}
	}
	process := r.process.Process
	timer := time.AfterFunc(patience, func() { _ = process.Kill() })
	var answer Answer
	if err = r.requests.Encode(request{check, encoded}); err == nil {
		err = r.answers.Decode(&answer)
	}
	inTime := timer.Stop()
	if err == nil && inTime {
		return answer, nil
	}
	r.Close()
	if !inTime {
		return Answer{Error: lua.ErrTimeLimit.Error(), Final: true}, ctx.Err()
	}
	return Answer{Error: fmt.Sprintf("stopped for using more than %d MiB of memory, or crashing", memoryLimit>>20), Final: true}, ctx.Err()
}

func (r *Runner) start(ctx context.Context) error {
	process := r.Command(ctx)
	in, inErr := process.StdinPipe()
	out, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	r.process, r.requests, r.answers = process, json.NewEncoder(in), json.NewDecoder(out)
	// However long a busy machine takes to start the process, no check is blamed for it.
	return r.answers.Decode(new(Answer))
}

// Close ends the process, if there is one.
func (r *Runner) Close() {
	if r.process != nil {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		r.process = nil
	}
}
