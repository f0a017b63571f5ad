//go:build !unix

package crash

import (
	"errors"
	"os"
)

func duplicateStderr() (*os.File, error) { return nil, errors.ErrUnsupported }

func replaceStderr(*os.File) error { return errors.ErrUnsupported }
