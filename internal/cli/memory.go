package cli

import (
	"os"
	"runtime/debug"
)

// limitGarbage trades processor time for memory, in the commands that hold a whole cluster. GOGC overrules it.
func limitGarbage(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
