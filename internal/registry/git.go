package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"platen.dev/platen/internal/spec"
)

const (
	// gitUserAgent starts as git's own does. Some servers show any other client a web page.
	gitUserAgent = "git/2 (platen)"
	maxPackSize  = 256 << 20
	gitHint      = "the URL is the one that `git clone` takes; a private repository looks the same without a login"
)

// GitDialogue is the client's side of git's upload-pack protocol. A dialogue that is cut
// starts again, so each function may be called several times.
type GitDialogue struct {
	// Ask reads the server's references. It returns a request, or nil to end the dialogue.
	Ask func(references io.Reader) ([]byte, error)
	// Read reads the answer to that request.
	Read func(answer io.Reader) error
}

// Git holds a dialogue with the repository at a URL from spec.NormalizeGitURL.
// subject says what is fetched.
func (c *Client) Git(ctx context.Context, address string, own spec.RepositoryAccess, subject string, dialogue GitDialogue) error {
	location, err := spec.ParseGitURL(address)
	if err != nil {
		return err
	}
	ctx, end := c.beginDownload(ctx, subject, maxPackSize)
	defer end()
	if location.Scheme == "ssh" || location.Scheme == "git" {
		return c.gitOverStream(ctx, address, location, subject, dialogue)
	}
	server, err := once(&c.gitServers, repositoryKey{address, own}, func() (*gitServer, error) {
		return c.openGitServer(ctx, address, own)
	})
	if err != nil {
		return err
	}
	return server.talk(ctx, dialogue)
}

// gitServer is a repository that speaks git's smart HTTP protocol. That protocol
// has no state, so the references are asked for only once.
type gitServer struct {
	*site
	references []byte
	// service is where requests go, after any redirect of the request for the references.
	service *url.URL
}

func (c *Client) openGitServer(ctx context.Context, address string, own spec.RepositoryAccess) (*gitServer, error) {
	site, err := c.newSite(address, own, gitHint)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", gitUserAgent)
	response, references, err := site.send(request)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-advertisement") {
		return nil, site.problem(errors.New("the server does not answer as a git repository does"))
	}
	service, err := response.Request.URL.Parse("../git-upload-pack")
	return &gitServer{site: site, references: references, service: service}, err
}

func (s *gitServer) talk(ctx context.Context, dialogue GitDialogue) error {
	question, err := dialogue.Ask(bytes.NewReader(s.references))
	if err != nil {
		return s.problem(err)
	}
	if question == nil {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.service.String(), bytes.NewReader(question))
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", gitUserAgent)
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	_, answer, err := s.send(request)
	if err != nil {
		return err
	}
	// A proxy can complete the response although the server behind it broke off.
	reader := &streamReader{source: bytes.NewReader(answer), alive: func() {}}
	if err := dialogue.Read(reader); err != nil {
		return s.problem(reader.explain(err))
	}
	return nil
}
