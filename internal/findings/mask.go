package findings

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/redact"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// shortestSecret is the length below which a value is masked only as a whole word:
// as part of one it would turn up by chance.
const shortestSecret = 8

var credentialName = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|connection|(api|access|account|app|license|private)_?key`)

// Mask hides credentials in text that KEDA or another controller wrote: whatever looks
// like one, and the very values that the chain holds, should a scaler have echoed them.
func (a *Analysis) Mask(text string) string {
	a.findSecrets.Do(func() { a.secrets = a.secretValues() })
	for _, secret := range a.secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, redact.Mask)
		} else if strings.Contains(text, secret) {
			text = regexp.MustCompile(`\b`+regexp.QuoteMeta(secret)+`\b`).ReplaceAllString(text, redact.Mask)
		}
	}
	return redact.Credentials(text)
}

// secretValues returns the credentials that the World left in the chain, longest first.
func (a *Analysis) secretValues() []string {
	var values []string
	if a.below != nil {
		values = a.below.secretValues()
	}
	for _, r := range a.references() {
		if r.to.GroupKind() != object.Secret {
			continue
		}
		for _, raw := range r.value().At("data").Fields() {
			encoded := tree.From(raw).Text()
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // what does not decode is masked as it stands
			values = append(values, encoded, string(decoded))
		}
		for _, raw := range r.value().At("stringData").Fields() {
			values = append(values, tree.From(raw).Text())
		}
	}
	for _, t := range a.triggers {
		for key, text := range t.metadata {
			if credentialName.MatchString(key) && !strings.HasSuffix(key, fromEnv) {
				values = append(values, text)
			}
		}
	}
	for _, pod := range [...]tree.Value{a.target.value().At("spec"), a.obj.At("spec", "jobTargetRef")} {
		for _, container := range pod.At("template", "spec", "containers").List() {
			for _, entry := range container.At("env").List() {
				if credentialName.MatchString(entry.At("name").Text()) {
					values = append(values, entry.At("value").Text())
				}
			}
		}
	}
	var forms []string
	for _, value := range values {
		if value = strings.ToValidUTF8(strings.TrimSpace(value), ""); value != "" {
			forms = append(forms, echoes(value)...)
		}
	}
	values = slices.DeleteFunc(forms, func(v string) bool { return len(v) < 4 || v == "true" || v == "false" || a.names(v) })
	slices.SortFunc(values, func(x, y string) int { return cmp.Or(cmp.Compare(len(y), len(x)), cmp.Compare(x, y)) })
	return slices.Compact(values)
}

// names reports whether a word is the name of something in the chain, and so no secret.
func (a *Analysis) names(word string) bool {
	return slices.ContainsFunc(a.Reads, func(r object.Ref) bool { return r.Name == word || r.Namespace == word }) ||
		slices.ContainsFunc(a.triggers, func(t *trigger) bool { return t.kind == word })
}

// passwordIn finds the password of a URL, of a MySQL DSN or of a connection string.
var passwordIn = regexp.MustCompile(`^(?:[\w+:-]+://[^:/]*|[\w.-]+):([^/].*)@|(?i:password|pwd)=([^;&\s]+)`)

// echoes lists the forms in which an error may repeat a value: quoted, escaped, or its password alone.
func echoes(value string) []string {
	forms := []string{value}
	if password := submatch(passwordIn, value); password != "" {
		decoded, _ := url.PathUnescape(password)
		// A URL parser cuts an unescaped password at these, and quotes a piece as a host or a port.
		pieces := strings.FieldsFunc(password, func(r rune) bool { return strings.ContainsRune("/?#@:", r) })
		forms = append(append(forms, password, decoded), pieces...)
	}
	quoted := strconv.Quote(value)
	return append(forms, quoted[1:len(quoted)-1], url.QueryEscape(value), url.PathEscape(value))
}
