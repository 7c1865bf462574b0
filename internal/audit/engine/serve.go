package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/runtime/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/lua"
)

const (
	memoryLimit = 256 << 20
	// errorLimit keeps a script from answering with a gigabyte of text.
	errorLimit = 400
)

// Serve is the whole life of a [Runner]'s process. It exits the process when a check
// takes too much memory.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	debug.SetMemoryLimit(memoryLimit / 2) // so that garbage is collected before it counts
	go exitAtMemoryLimit()
	evaluators := map[flux.Check]*cel.StatusEvaluator{}
	requests, answers := json.NewDecoder(in), json.NewEncoder(out)
	if err := answers.Encode(Answer{}); err != nil { // says that it has started
		return err
	}
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var obj unstructured.Unstructured
		if err := kubejson.Unmarshal(r.Object, &obj.Object); err != nil { // keeps whole numbers whole
			return err
		}
		var answer Answer
		if r.Check.Lua.Source != "" {
			answer = runLua(ctx, r.Check.Lua, &obj)
		} else {
			answer = runCEL(ctx, evaluators, r.Check.CEL, &obj)
		}
		if err := answers.Encode(answer); err != nil {
			return err
		}
	}
}

func exitAtMemoryLimit() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(2 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > memoryLimit {
			os.Exit(1)
		}
	}
}

func runLua(ctx context.Context, script lua.Script, obj *unstructured.Unstructured) Answer {
	result, err := lua.Run(ctx, script, obj)
	if err != nil {
		return failure(err.Error(), errors.Is(err, lua.ErrTimeLimit) || errors.Is(err, lua.ErrSyntax))
	}
	return Answer{Status: result.Status}
}

func runCEL(ctx context.Context, evaluators map[flux.Check]*cel.StatusEvaluator, check flux.Check, obj *unstructured.Unstructured) Answer {
	// Flux quotes the whole expression in its errors, which would hide the cause.
	brief := func(err error) string {
		return strings.NewReplacer(
			"'"+check.InProgress+"'", "inProgress", "'"+check.Failed+"'", "failed", "'"+check.Current+"'", "current",
		).Replace(err.Error())
	}
	if evaluators[check] == nil {
		evaluator, err := cel.NewStatusEvaluator(&kustomize.HealthCheckExpressions{
			InProgress: check.InProgress, Failed: check.Failed, Current: check.Current,
		})
		if err != nil {
			cause, _, _ := strings.Cut(brief(err), "\n")
			return failure("Flux applies nothing while an expression does not parse: "+cause, true)
		}
		evaluators[check] = evaluator
	}
	limited, cancel := context.WithTimeout(ctx, lua.TimeLimit)
	defer cancel()
	switch result, err := evaluators[check].Evaluate(limited, obj); {
	case limited.Err() != nil:
		return failure("stopped after one second", true)
	case err != nil:
		return failure(brief(err), false)
	default:
		return Answer{Status: string(result.Status)}
	}
}

func failure(message string, final bool) Answer {
	message = redact.Shorten(redact.Credentials(strings.TrimSpace(message)), errorLimit)
	return Answer{Error: cmp.Or(message, "an error without a message"), Final: final}
}
