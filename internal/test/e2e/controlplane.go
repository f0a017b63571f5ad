//go:build e2e

package e2e

import "strings"

// StartControllers runs the named controllers of kube-controller-manager, such as
// statefulset-controller. The process listens on no port.
func (c *Cluster) StartControllers(names ...string) {
	c.t.Helper()
	c.run(program(c.t, "kube-controller-manager", installHint),
		"--kubeconfig="+c.Kubeconfig, "--controllers="+strings.Join(names, ","),
		"--secure-port=0", "--leader-elect=false", "--horizontal-pod-autoscaler-sync-period=1s",
		"--kube-api-qps=1000", "--kube-api-burst=1000")
}
