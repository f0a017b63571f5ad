//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// patience is generous because CI machines are slow, and only a failure uses it up.
	patience = 2 * time.Minute
	logLines = 25
)

// process is a server that runs until its test ends.
type process struct {
	name, log string
	exited    chan struct{}
}

// run starts a server. It inherits no environment, so that it finds neither the
// user's kubeconfig nor a proxy or cloud credentials.
func (c *Cluster) run(binary string, args ...string) {
	c.t.Helper()
	p := &process{name: filepath.Base(binary), exited: make(chan struct{})}
	p.log = filepath.Join(c.dir, p.name+".log")
	log, err := os.Create(p.log)
	check(c.t, err)
	defer log.Close()
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, log, log
	cmd.Env = []string{"HOME=" + c.dir, "TMPDIR=" + c.dir, "KUBECONFIG=" + c.Kubeconfig, "RUNTIME_NAMESPACE=" + FluxNamespace}
	endWithParent(cmd)
	check(c.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	c.processes = append(c.processes, p)
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
		if c.t.Failed() && strings.HasSuffix(p.name, "-controller") {
			c.t.Logf("the end of %s's log:\n%s", p.name, p.tail())
		}
	})
}

func (p *process) tail() string {
	data, _ := os.ReadFile(p.log)
	lines := strings.Split(string(data), "\n")
	lines = lines[max(len(lines)-logLines, 0):]
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.400s", line)
	}
	return strings.Join(lines, "\n")
}

// Eventually waits until done returns nil, and fails the test if it never does.
func (c *Cluster) Eventually(done func() error) {
	c.t.Helper()
	check(c.t, c.poll(done))
}

func (c *Cluster) poll(done func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(150 * time.Millisecond) {
		err := done()
		if err == nil {
			return nil
		}
		for _, p := range c.processes {
			select {
			case <-p.exited:
				return errors.Join(err, fmt.Errorf("%s has exited:\n%s", p.name, p.tail()))
			default:
			}
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", patience, err)
		}
	}
}

// freeAddresses returns loopback addresses on which nothing listens.
func (c *Cluster) freeAddresses(count int) []string {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(c.t, err)
		// All stay open until the last is chosen, so that they differ.
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses
}
