package registry

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"platen.dev/platen/internal/diag"
)

// knownHostsVariable lists files of host keys in place of OpenSSH's own, as it does for Flux and go-git.
const knownHostsVariable = "SSH_KNOWN_HOSTS"

// talkOverSSH logs in on a connection to host, and holds the dialogue.
func (c *Client) talkOverSSH(connection net.Conn, host string, location *url.URL, dialogue GitDialogue, alive func()) error {
	client, err := c.logInOverSSH(connection, host, cmp.Or(location.User.Username(), "git"))
	if err != nil {
		return err
	}
	defer client.Close()
	alive()
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	to, inErr := session.StdinPipe()
	from, outErr := session.StdoutPipe()
	complaints, errErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	if err := session.Start("git-upload-pack " + quoteRepository(location.Path)); err != nil {
		return err
	}
	reader := &streamReader{source: from, alive: alive}
	err = converse(reader, to, dialogue)
	if !errors.Is(err, errCut) || reader.count > 0 {
		return err
	}
	// A server that lacks the repository says so on its standard error, and sends nothing else.
	said, _ := io.ReadAll(io.LimitReader(complaints, 1024))
	reason, _, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if reason == "" {
		return err
	}
	return refusal{reason: diag.Printable(reason), hint: gitHint}
}

// quoteRepository returns a URL's path as one word for the server's shell, and never as an option.
func quoteRepository(path string) string {
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (c *Client) logInOverSSH(connection net.Conn, host, user string) (*ssh.Client, error) {
	known, err := c.knownHosts()
	if err != nil {
		return nil, refusal{reason: "cannot read the known hosts: " + err.Error(), hint: "correct that file, or name another in " + knownHostsVariable}
	}
	keys, release := c.sshKeys()
	defer release()
	var isKeyAsked bool
	offerKeys := func() ([]ssh.Signer, error) {
		isKeyAsked = true
		return keys, nil
	}
	secured, channels, requests, err := ssh.NewClientConn(connection, host, &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeysCallback(offerKeys)},
		HostKeyCallback:   known.HostKeyCallback(),
		HostKeyAlgorithms: known.HostKeyAlgorithms(host),
	})
	switch {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case knownhosts.IsHostUnknown(err):
		return nil, refusal{reason: "the server's key is not among the known hosts", hint: "check the key, and add it to ~/.ssh/known_hosts or to a file that " + knownHostsVariable + " names"}
	case knownhosts.IsHostKeyChanged(err):
		return nil, refusal{reason: "the server's key is not the one in the known hosts", hint: "ask the server's owner whether the key has changed, before you replace it"}
	case isKeyAsked || strings.Contains(err.Error(), "unable to authenticate"):
		return nil, refusal{
			reason: "the server refused the login as " + user + ", with " + diag.Count(len(keys), "key"),
			hint:   "platen offers the keys of ssh-agent, and ~/.ssh/id_ed25519, id_ecdsa and id_rsa if they have no passphrase",
		}
	}
	return nil, err
}

func (c *Client) knownHosts() (*knownhosts.HostKeyDB, error) {
	files := filepath.SplitList(c.opts.Getenv(knownHostsVariable))
	if len(files) == 0 {
		usual := []string{below(c.home(), ".ssh", "known_hosts"), "/etc/ssh/ssh_known_hosts"}
		files = slices.DeleteFunc(usual, func(name string) bool {
			_, err := os.Stat(name)
			return err != nil
		})
	}
	return knownhosts.NewDB(files...)
}

// sshKeys returns the agent's keys, and then those in OpenSSH's usual files. A key that
// cannot be used is skipped, as OpenSSH skips it. release ends the use of the agent.
func (c *Client) sshKeys() (keys []ssh.Signer, release func()) {
	release = func() {}
	if connection, err := net.Dial("unix", c.opts.Getenv("SSH_AUTH_SOCK")); err == nil {
		keys, _ = agent.NewClient(connection).Signers()
		release = func() { connection.Close() }
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		text, _ := os.ReadFile(below(c.home(), ".ssh", name))
		if key, err := ssh.ParsePrivateKey(text); err == nil {
			keys = append(keys, key)
		}
	}
	return keys, release
}
