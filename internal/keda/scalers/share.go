package scalers

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kedahealth/kedahealth/internal/redact"
)

var (
	variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	hostAndPort  = regexp.MustCompile(`^[\w.:\[\]-]+$`)
)

// Shareable returns what a dump keeps of a parameter's value: as much as the checks read,
// and a mask in place of whatever may be a credential.
func Shareable(triggerType, name, value string) string {
	r := rolesByType[triggerType]
	switch {
	case strings.TrimSpace(value) == "":
		return value
	case strings.HasSuffix(name, fromEnv):
		// People put the password itself here.
		if variableName.MatchString(value) {
			return value
		}
	case hasWord(r.address, name):
		addresses := strings.Split(value, ",")
		for i, address := range addresses {
			addresses[i] = shareableAddress(strings.TrimSpace(address))
		}
		return strings.Join(addresses, ",")
	case hasWord(r.target, name), hasWord(r.activation, name), triggerType == "cron",
		slices.ContainsFunc(describedParameters(triggerType), func(p parameter) bool { return p.name == name && p.allowed != "" }):
		return value
	}
	return redact.Mask
}

func shareableAddress(address string) string {
	if hostAndPort.MatchString(address) {
		return address
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return redact.Mask
}

func hasWord(words, word string) bool {
	for w := range strings.FieldsSeq(words) {
		if w == word {
			return true
		}
	}
	return false
}
