package findings

import (
	"fmt"
	"strings"
	"time"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
)

// kubectl writes a command about an object, safe to paste into a shell.
func kubectl(verb string, ref object.Ref, more ...string) string {
	kind := strings.ToLower(ref.Kind)
	if strings.Contains(ref.Group, ".") && !strings.HasSuffix(ref.Group, "keda.sh") && !strings.HasSuffix(ref.Group, ".k8s.io") {
		kind += "." + ref.Group // OpenKruise, for one, has a StatefulSet of its own
	}
	words := []string{"kubectl", verb, operand(kind + "/" + ref.Name)}
	if ref.Namespace != "" {
		words = append(words, "-n", redact.Shell(ref.Namespace))
	}
	for _, word := range more {
		words = append(words, redact.Shell(word))
	}
	return "`" + strings.Join(words, " ") + "`"
}

// operand quotes a word for the shell, and keeps the program from taking it for a flag.
func operand(word string) string { return redact.Shell(strings.TrimLeft(word, "-")) }

func (a *Analysis) operatorLog() string { return kubectl("logs", operatorRef(a.installation)) }

func (a *Analysis) restartOperator() string {
	return kubectl("rollout restart", operatorRef(a.installation))
}

func replicas(n int64) string {
	if n == 1 {
		return "1 replica"
	}
	return fmt.Sprintf("%d replicas", n)
}

// stamp gives a moment rather than an age, so that a finding's text does not change with the clock.
func stamp(t time.Time) string {
	if t.IsZero() {
		return "an unknown time"
	}
	return t.UTC().Format(time.RFC3339)
}

// oneLine joins the lines of an error.
func oneLine(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), "\n", "; ")
}

func joined[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}
