package charts

import (
	"fmt"

	"platen.dev/platen/internal/source"
)

// The limits on a chart count its subcharts too, however they are packed.
const (
	maxFileSize   = source.MaxFileSize
	maxChartSize  = 256 << 20
	maxChartFiles = 50_000
	maxDepth      = 16
)

// budget is what one chart has used of the limits.
type budget struct {
	bytes int64
	files int
}

// spend counts a file or folder against the limits. For an archive, call it before
// the file is read, so that a huge file never reaches memory.
func (b *budget) spend(name string, size int64) error {
	if size > maxFileSize {
		return fmt.Errorf("the file %q is larger than the limit of %d MiB", name, maxFileSize>>20)
	}
	b.bytes += size + int64(len(name))
	b.files++
	switch {
	case b.bytes > maxChartSize:
		return fmt.Errorf("the chart expands past the limit of %d MiB", maxChartSize>>20)
	case b.files > maxChartFiles:
		return fmt.Errorf("the chart has more than the limit of %d files", maxChartFiles)
	}
	return nil
}

func (b *budget) exhausted() bool { return b.bytes > maxChartSize || b.files > maxChartFiles }
