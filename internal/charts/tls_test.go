package charts

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/spec"
)

// saveHelmEntry writes what `helm repo add` would for one repository.
func (w *world) saveHelmEntry(url, fields string) {
	w.saveAtHome(".config/helm/repositories.yaml", fmt.Sprintf("repositories:\n- {name: ours, url: %q, %s}\n", url, fields))
}

// newClientCertificate saves a self-signed certificate and its key.
func (w *world) newClientCertificate(name string) (certificate *x509.Certificate, certFile, keyFile string) {
	must := func(der []byte, err error) []byte {
		if err != nil {
			w.Fatal(err)
		}
		return der
	}
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		w.Fatal(err)
	}
	save := func(name, kind string, der []byte) string {
		return w.saveAtHome(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return certificate, save(name+".pem", "CERTIFICATE", der), save(name+".key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestClientCertificateFromHelm(t *testing.T) {
	t.Parallel()
	w := newWorld(t, chartstest.Options{TLS: true})
	trusted, certFile, keyFile := w.newClientCertificate("trusted")
	_, otherCert, otherKey := w.newClientCertificate("other")
	strict := httptest.NewUnstartedServer(w.Config.Handler)
	strict.Config.ErrorLog = w.Config.ErrorLog
	strict.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	strict.TLS.ClientCAs.AddCert(trusted)
	strict.StartTLS()
	defer strict.Close()
	ref, ca := w.ref("web", "1.0.0"), w.saveAtHome("ca.pem", w.CA())
	ref.Repo = strict.URL + "/charts"
	use := func(certFile, keyFile string) {
		w.saveHelmEntry(ref.Repo, fmt.Sprintf("caFile: %q, certFile: %q, keyFile: %q", ca, certFile, keyFile))
	}

	use("", "")
	w.fails(ref, "certificate", "--cert-file")
	use(otherCert, otherKey)
	w.fails(ref, "certificate", "--cert-file")
	use(certFile, otherKey)
	w.fails(ref, "cannot read the client certificate of Helm's repository ours", "does not match")
	use(certFile+".gone", keyFile)
	w.fails(ref, "cannot read the client certificate of Helm's repository ours")
	w.wantNoRequests()
	use(certFile, keyFile)
	w.resolves(ref, "1.0.0")
}

func TestInsecureSkipTLSVerifyFromHelm(t *testing.T) {
	t.Parallel()
	w := newWorld(t, chartstest.Options{TLS: true})
	const skip = "insecure_skip_tls_verify: true"
	w.saveHelmEntry(w.URL+"/other", skip)
	w.fails(w.ref("web", "1.0.0"), "certificate")

	// One machine's setting does not switch off the check that the platform asks for.
	w.saveHelmEntry(w.Repo(), skip)
	unrelated, _, _ := w.newClientCertificate("unrelated")
	w.files["ca.pem"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: unrelated.Raw}))
	w.access.CAFile = "ca.pem"
	w.fails(w.ref("web", "1.0.0"), "certificate")
	w.wantNoRequests()

	w.access = spec.RepositoryAccess{}
	w.resolves(w.ref("web", "1.0.0"), "1.0.0")
	w.coldCache()
	w.publish("web", "1.0.0", "README.md", "swapped")
	w.fails(w.ref("web", "1.0.0"), "digest mismatch")
}
