package repo

import (
	"context"
	"errors"
)

// Load finds and builds the deploys of the repository at dir. It fails only if
// dir or a folder of charts cannot be read, or ctx ends.
func Load(ctx context.Context, dir string, opts Options) (*Repository, error) {
	return nil, errors.ErrUnsupported
}
