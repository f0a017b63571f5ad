// Package live looks at Flux in a live cluster and steers it. It is the only
// package that talks to Kubernetes, and all that it ever changes there is the
// suspend field and the reconcile request of Flux's own objects.
package live

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/parallel"
)

// Access says how to reach a cluster.
type Access struct {
	// Kubeconfig is the one file to read, or "" for $KUBECONFIG or ~/.kube/config.
	Kubeconfig string
	// Context is "" for the current one.
	Context string
	Getenv  func(string) string
}

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	// Context is the name of the kubeconfig context.
	Context string

	// isNamed is set if the user named the context. The current one may be any cluster.
	isNamed   bool
	server    string
	rest      *rest.RESTClient
	resources parallel.Once[string, resourceList]
}

// SilenceLog keeps Kubernetes' libraries from writing to standard error. Call it
// before any goroutine uses this package.
func SilenceLog() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// Connect reads the kubeconfig. It sends nothing yet.
func Connect(access Access) (*Client, error) {
	config, context, err := access.load()
	if err != nil {
		return nil, err
	}
	c := &Client{Context: context, isNamed: access.Context != "", server: config.Host}
	if address, err := url.Parse(config.Host); err == nil {
		c.server = address.Redacted()
	}
	config = dynamic.ConfigFor(config)
	// The number of workers bounds the load, and the server has its own fairness.
	config.QPS = -1
	config.UserAgent = fieldManager
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(newTimeoutTransport)
	c.rest, err = rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, failure(code.WrongContext, "the context %q cannot be used: %s", context, shortLine(err.Error()))
	}
	return c, nil
}

func (a Access) files() []string {
	if list := a.Getenv("KUBECONFIG"); list != "" {
		return filepath.SplitList(list)
	}
	if home := cmp.Or(a.Getenv("HOME"), a.Getenv("USERPROFILE")); home != "" {
		return []string{filepath.Join(home, ".kube", "config")}
	}
	return nil
}

func (a Access) load() (config *rest.Config, context string, err error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: a.Kubeconfig, Precedence: a.files()}
	file, err := rules.Load()
	if err != nil {
		return nil, "", failure(code.WrongContext, "cannot read the kubeconfig: %s", shortLine(err.Error()))
	}
	context = cmp.Or(a.Context, file.CurrentContext)
	known := slices.Sorted(maps.Keys(file.Contexts))
	hasNoKubeconfig := len(known) == 0 && context == "" && a.Kubeconfig == ""
	isInPod := a.Getenv("KUBERNETES_SERVICE_HOST") != ""
	switch {
	case hasNoKubeconfig && isInPod:
		config, err = rest.InClusterConfig()
		context = "in-cluster"
	case len(known) == 0:
		return nil, "", failure(code.WrongContext, "there is no kubeconfig with a context").WithHint("set KUBECONFIG, or pass --kubeconfig FILE")
	case context == "":
		return nil, "", failure(code.WrongContext, "the kubeconfig has no current context").WithHint("pass --context, or set context on the cluster in platform/")
	case file.Contexts[context] == nil:
		return nil, "", failure(code.WrongContext, "the kubeconfig has no context %q", context).
			WithHint("%s", diag.Suggest(context, known, "it has "+diag.Enumerate(known, 5)+"; choose one with --context"))
	default:
		config, err = clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("its cluster has no server")
	}
	if err != nil {
		return nil, "", failure(code.WrongContext, "the context %q cannot be used: %s", context, shortLine(err.Error()))
	}
	return config, context, nil
}
