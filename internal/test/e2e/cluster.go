//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
)

// FluxNamespace holds the sources and Kustomizations.
const FluxNamespace = "flux-system"

// Cluster is an API server with no nodes. It ends with the test that started it.
type Cluster struct {
	// Kubeconfig is a file with the contexts admin, which is the current one, and
	// guest, whose user of that name has no rights.
	Kubeconfig string

	t         testing.TB
	dir       string
	processes []*process
	discovery *discovery.DiscoveryClient
	client    *dynamic.DynamicClient
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

// Start returns an empty cluster that runs Flux. Its Deployments become
// available and its Jobs complete by themselves.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := StartAPIServer(t)
	c.startFlux()
	c.simulateWorkloads()
	return c
}

// StartAPIServer returns an empty cluster without Flux.
func StartAPIServer(t testing.TB) *Cluster {
	t.Helper()
	etcd, apiServer := program(t, "etcd", installHint), program(t, "kube-apiserver", installHint)
	c := &Cluster{t: t, dir: t.TempDir()}
	addresses := c.freeAddresses(3)
	store, peer, api := "http://"+addresses[0], "http://"+addresses[1], addresses[2]
	host, port, _ := net.SplitHostPort(api)
	admin, guest := rand.Text(), rand.Text()
	c.Kubeconfig = c.write("kubeconfig", fmt.Sprintf(kubeconfig, api, filepath.Join(c.dir, "apiserver.crt"), admin, guest))
	tokens := c.write("tokens.csv", admin+",admin,1,system:masters\n"+guest+",guest,2\n")
	key := c.write("accounts.key", c.newKey())

	c.run(etcd, "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--unsafe-no-fsync")
	c.run(apiServer, "--etcd-servers="+store, "--bind-address="+host, "--advertise-address="+host, "--secure-port="+port,
		"--cert-dir="+c.dir, "--token-auth-file="+tokens, "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer=https://"+api,
		"--service-cluster-ip-range=10.0.0.0/16", "--endpoint-reconciler-type=none")
	c.Eventually(c.connect)
	return c
}

const kubeconfig = `apiVersion: v1
kind: Config
current-context: admin
clusters:
- {name: test, cluster: {server: "https://%s", certificate-authority: %q}}
users:
- {name: admin, user: {token: %q}}
- {name: guest, user: {token: %q}}
contexts:
- {name: admin, context: {cluster: test, user: admin}}
- {name: guest, context: {cluster: test, user: guest}}
`

// connect fails until the server has written its certificate and is ready.
func (c *Cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	c.client, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	c.mapper = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(c.discovery))
	return c.discovery.RESTClient().Get().AbsPath("/readyz").Do(c.t.Context()).Error()
}

func (c *Cluster) write(name, text string) string {
	path := filepath.Join(c.dir, name)
	check(c.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (c *Cluster) newKey() string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(c.t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(c.t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}
