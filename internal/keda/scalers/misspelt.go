package scalers

import "cmp"

// MisspeltByAuth returns a parameter of the trigger's authentication that the scaler does not read,
// and the unset one that it was probably meant to be. A minor of 0 stands for the newest release.
func MisspeltByAuth(t Trigger, minor int) (given, meant string) {
	minor = min(cmp.Or(minor, newestMinor), newestMinor)
	c := &check{Trigger: t, scaler: releasesOf(t.Type)[minor], minor: minor}
	if c.scaler == nil {
		return "", ""
	}
	for _, name := range t.Auth.Parameters {
		if meant := c.meantBy(name); meant != "" {
			return name, meant
		}
	}
	return "", ""
}
