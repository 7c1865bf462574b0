package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kedahealth/kedahealth/internal/findings"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/keda/scalers"
	"github.com/kedahealth/kedahealth/internal/redact"
)

// withoutSecrets returns a copy of what checks read of an object, less every field in
// which users put credentials. A pattern cannot know them all, so those go whole.
func withoutSecrets(u *unstructured.Unstructured) *unstructured.Unstructured {
	clean := findings.Trim(u).DeepCopy()
	if findings.IsDelivery(clean.GroupVersionKind().GroupKind()) {
		rewrite(clean.Object, "", func(path, text string) string {
			if strings.HasSuffix(path, ".message") {
				return findings.DenialIn(text)
			}
			return text
		})
	}
	if _, ours := keda.KindOf(clean.GroupVersionKind().GroupKind()); !ours {
		return clean
	}
	metadata, _ := clean.Object["metadata"].(map[string]any)
	for _, section := range [...]string{"annotations", "labels"} {
		entries, _ := metadata[section].(map[string]any)
		maps.DeleteFunc(entries, func(key string, _ any) bool {
			return !strings.Contains(key, "keda.sh/") && !strings.HasPrefix(key, "kedahealth/") && !strings.HasPrefix(key, "app.kubernetes.io/")
		})
	}
	spec, _ := clean.Object["spec"].(map[string]any)
	triggers, _ := spec["triggers"].([]any)
	for _, trigger := range triggers {
		fields, _ := trigger.(map[string]any)
		scrubTrigger(fields)
	}
	rewrite(spec, "", func(path, text string) string {
		if text != "" && slices.ContainsFunc([]string{".destination.", ".tokenUrl", ".headers.", ".externalID"}, func(part string) bool {
			return strings.Contains(path, part)
		}) {
			return redact.Mask
		}
		return text
	})
	return clean
}

// scrubTrigger masks each parameter whose value no check reads.
func scrubTrigger(trigger map[string]any) {
	kind, _ := trigger["type"].(string)
	metadata, _ := trigger["metadata"].(map[string]any)
	for key, value := range metadata {
		if text := fmt.Sprint(value); value != nil && strings.TrimSpace(text) != "" && !findings.ReadsParameter(kind, key) && !isEnumerated(kind, key) {
			metadata[key] = redact.Mask
		}
	}
}

// isEnumerated reports whether a parameter takes one of a few words, which is so if the mask is refused.
func isEnumerated(kind, key string) bool {
	return slices.ContainsFunc(scalers.CheckParameters(scalers.Trigger{Type: kind, Metadata: map[string]string{key: redact.Mask}}, 0),
		func(p scalers.Problem) bool { return p.Parameter == key && strings.Contains(p.Message, redact.Mask) })
}

// maskFreeText applies hide to what controllers write: messages, and the metric names
// that they build from parameters. Other text is masked by its form alone, because a
// short secret may equal a word that a verdict depends on.
func maskFreeText(obj map[string]any, hide func(string) string) {
	rewrite(obj, "", func(path, text string) string {
		for _, suffix := range [...]string{".message", ".note", ".externalMetricNames", ".metric.name"} {
			if strings.HasSuffix(path, suffix) {
				return hide(text)
			}
		}
		return redact.Credentials(text)
	})
	status, _ := obj["status"].(map[string]any)
	for _, section := range [...]string{"health", "triggersActivity"} {
		if byMetric, ok := status[section].(map[string]any); ok {
			masked := make(map[string]any, len(byMetric))
			for metric, entry := range byMetric {
				masked[hide(metric)] = entry
			}
			status[section] = masked
		}
	}
}

// rewrite replaces every string under a value, in place. A path is the keys that lead to one, each after a dot.
func rewrite(value any, path string, replace func(path, text string) string) any {
	switch value := value.(type) {
	case string:
		return replace(path, value)
	case []any:
		for i, item := range value {
			value[i] = rewrite(item, path, replace)
		}
	case map[string]any:
		for key, field := range value {
			value[key] = rewrite(field, path+"."+key, replace)
		}
	}
	return value
}
