package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

const upstreamUser, upstreamPassword = "reader", "open-sesame"

// upstream serves one script's folder upstream/ on loopback: its repositories through
// the system's git, and the files in upstream/files over HTTP.
type upstream struct {
	env      *testscript.Env
	dir, git string
	password bool
	// packs counts the packs that were begun, and requests every request or connection.
	packs, requests atomic.Int64
	// cuts is how many more downloads break off.
	cuts atomic.Int64
	// stalls keeps the servers from answering at all.
	stalls atomic.Bool
}

func (u *upstream) gitEnv() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + u.dir, "GIT_HTTP_EXPORT_ALL=1"}
}

// serveHTTP returns the server's URL. Repositories are below /git, and also below /moved by a redirect.
func (u *upstream) serveHTTP() string {
	backend := &cgi.Handler{Path: u.git, Args: []string{"http-backend"}, Root: "/git", Env: u.gitEnv(), Stderr: io.Discard}
	files := http.FileServer(http.Dir(u.dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		if u.stalls.Load() {
			<-r.Context().Done()
			return
		}
		user, password, _ := r.BasicAuth()
		if u.password && (user != upstreamUser || password != upstreamPassword) {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		if rest, isMoved := strings.CutPrefix(r.URL.RequestURI(), "/moved/"); isMoved {
			http.Redirect(w, r, "/git/"+rest, http.StatusMovedPermanently)
			return
		}
		answer := httptest.NewRecorder()
		isFile := strings.HasPrefix(r.URL.Path, "/files/")
		if isFile {
			files.ServeHTTP(answer, r)
		} else {
			backend.ServeHTTP(answer, r)
		}
		body := answer.Body.Bytes()
		isPack := bytes.Contains(body, []byte("PACK"))
		if isPack {
			u.packs.Add(1)
		}
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		if (isPack || isFile) && u.cuts.Add(-1) >= 0 {
			_, _ = w.Write(body[:len(body)/2])
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(body)
	}))
	u.env.Defer(server.Close)
	return server.URL
}

// listen calls serve for each connection, and returns the address.
func (u *upstream) listen(serve func(net.Conn)) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			u.requests.Add(1)
			running.Go(func() {
				defer connection.Close()
				if u.stalls.Load() {
					_, _ = io.Copy(io.Discard, connection)
					return
				}
				serve(connection)
			})
		}
	})
	u.env.Defer(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().String(), nil
}

// runGit connects a git command to a client.
func (u *upstream) runGit(client io.ReadWriter, complaints io.Writer, args ...string) {
	cmd := exec.Command(u.git, args...)
	cmd.Env = u.gitEnv()
	cmd.Stdout = &packWatcher{upstream: u, to: client}
	cmd.Stderr = complaints
	// With a pipe, Run does not wait for a client that has nothing more to say.
	input, _ := cmd.StdinPipe()
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, client)
	}()
	_ = cmd.Run()
}

// packWatcher counts a pack in git's output, and cuts it if the script asks for that.
type packWatcher struct {
	*upstream
	to io.Writer
}

func (w *packWatcher) Write(data []byte) (int, error) {
	start := bytes.Index(data, []byte("PACK"))
	if start < 0 {
		return w.to.Write(data)
	}
	w.packs.Add(1)
	if w.cuts.Add(-1) < 0 {
		return w.to.Write(data)
	}
	n, _ := w.to.Write(data[:start+4])
	return n, errors.New("cut")
}

func (u *upstream) serveGit() (string, error) {
	address, err := u.listen(func(connection net.Conn) {
		u.runGit(connection, nil, "daemon", "--inetd", "--export-all", "--log-destination=none", "--base-path="+u.dir)
	})
	return "git://" + address, err
}

// serveSSH also writes the user's key and known hosts into the script's home folder.
func (u *upstream) serveSSH() (string, error) {
	_, hostKey, _ := ed25519.GenerateKey(nil)
	_, userKey, _ := ed25519.GenerateKey(nil)
	host, hostErr := ssh.NewSignerFromKey(hostKey)
	user, userErr := ssh.NewSignerFromKey(userKey)
	keyFile, fileErr := ssh.MarshalPrivateKey(userKey, "")
	if err := errors.Join(hostErr, userErr, fileErr); err != nil {
		return "", err
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	address, err := u.listen(func(connection net.Conn) { u.serveSessions(connection, config) })
	if err != nil {
		return "", err
	}
	dir := filepath.Join(u.env.WorkDir, ".home", ".ssh")
	return "ssh://git@" + address, errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "id_ed25519"), pem.EncodeToMemory(keyFile), 0o600),
		os.WriteFile(filepath.Join(dir, "known_hosts"), []byte(knownhosts.Line([]string{address}, host.PublicKey())+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "other_hosts"), []byte(knownhosts.Line([]string{address}, user.PublicKey())+"\n"), 0o600),
	)
}

func (u *upstream) serveSessions(connection net.Conn, config *ssh.ServerConfig) {
	_, sessions, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for session := range sessions {
		channel, requests, err := session.Accept()
		if err != nil {
			return
		}
		var start struct{ Command string }
		if request := <-requests; request != nil && ssh.Unmarshal(request.Payload, &start) == nil {
			_ = request.Reply(true, nil)
			repository := strings.Trim(strings.TrimPrefix(start.Command, "git-upload-pack "), "'")
			u.runGit(channel, channel.Stderr(), "upload-pack", filepath.Join(u.dir, repository))
		}
		channel.Close()
	}
}
