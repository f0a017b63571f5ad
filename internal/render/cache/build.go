package cache

import (
	"crypto/sha256"
	"io"
	"os"
	"regexp"
)

// buildID tells this binary from every other, or is nil if it cannot be read.
// The Go linker puts a hash of the binary near its start; only a binary without
// one is hashed whole.
func buildID() []byte {
	// On Linux this is the running binary even after its file was replaced.
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		name, _ := os.Executable()
		if file, err = os.Open(name); err != nil {
			return nil
		}
	}
	defer file.Close()
	start := make([]byte, 32<<10)
	n, _ := io.ReadFull(file, start)
	if id := regexp.MustCompile(`(Go\x00\x00|Go build ID: ")([\w-]{20}/){3}[\w-]{20}`).Find(start[:n]); id != nil {
		return id
	}
	hash := sha256.New()
	hash.Write(start[:n])
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
