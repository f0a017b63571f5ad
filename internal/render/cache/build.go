package cache

import (
	"crypto/sha256"
	"io"
	"os"
	"regexp"
)

// linkerID matches the hash that the Go linker puts near the start of a binary.
const linkerID = `(Go\x00\x00|Go build ID: ")([\w-]{20}/){3}[\w-]{20}`

// buildID returns bytes that tell the running binary from every other, or nil if
// the binary cannot be read. Only a binary without a linkerID is hashed whole.
func buildID() []byte {
	file, err := openExecutable()
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 32<<10)
	n, _ := io.ReadFull(file, start)
	start = start[:n]
	if id := regexp.MustCompile(linkerID).Find(start); id != nil {
		return id
	}
	hash := sha256.New()
	hash.Write(start)
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

func openExecutable() (*os.File, error) {
	// On Linux this path is the running binary, even after its file was replaced.
	if file, err := os.Open("/proc/self/exe"); err == nil {
		return file, nil
	}
	name, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(name)
}
