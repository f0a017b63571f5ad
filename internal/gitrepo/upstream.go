package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"platen.dev/platen/internal/source"
)

// Upstream is a repository that sources are fetched from, without the system's git and
// without a clone. The function holds one dialogue with it: ask reads the server's
// references and returns a request or nil, and read reads the answer.
//
// go-git's own transports are not used. They read the process's environment, and
// neither retry nor notice a stalled server.
type Upstream func(ask func(io.Reader) ([]byte, error), read func(io.Reader) error) error

// ErrNoCommit says that an upstream lacks the commit that was asked for.
var ErrNoCommit = errors.New("no such commit")

// Refs returns the commit of each reference, by its full name. HEAD is among them.
func (u Upstream) Refs() (map[string]Commit, error) {
	commits := map[string]Commit{}
	ask := func(text io.Reader) ([]byte, error) {
		offer, err := readOffer(text)
		for name, hash := range offer.References {
			commits[name] = Commit(peel(offer, name, hash).String())
		}
		return nil, err
	}
	return commits, u(ask, nil)
}

// readOffer reads a server's references and capabilities.
func readOffer(text io.Reader) (*packp.AdvRefs, error) {
	offer := packp.NewAdvRefs()
	err := offer.Decode(text)
	if errors.Is(err, packp.ErrEmptyAdvRefs) {
		return offer, nil
	}
	if slices.Contains(offer.Capabilities.Get(capability.ObjectFormat), "sha256") || errors.As(err, new(*packp.ErrUnexpectedData)) {
		return offer, errors.New("the server does not answer as a git repository with SHA-1 names does")
	}
	if offer.Head != nil {
		offer.References["HEAD"] = *offer.Head
	}
	return offer, err
}

// peel returns the commit of a reference. That of an annotated tag is not its hash.
func peel(offer *packp.AdvRefs, name string, hash plumbing.Hash) plumbing.Hash {
	if commit, isAnnotated := offer.Peeled[name]; isAnnotated {
		return commit
	}
	return hash
}

// Tree fetches the files of a commit, without its history if the server allows that.
func (u Upstream) Tree(commit Commit) ([]source.Item, error) {
	shallow := &download{commit: commit.hash()}
	err := u(shallow.askForCommit, shallow.read)
	switch {
	case err == nil:
		return unpackTree(shallow.pack, commit.hash())
	case !shallow.isUnlisted:
		return nil, err
	case shallow.servesUnlisted && shallow.isRefused:
		return nil, ErrNoCommit
	case shallow.servesUnlisted:
		return nil, err
	}
	// By default, git serves only the commits that a reference points at.
	whole := &download{commit: commit.hash()}
	if err := u(whole.askForHistory, whole.read); err != nil {
		return nil, err
	}
	return unpackTree(whole.pack, commit.hash())
}

// download is one attempt at getting a pack that holds a commit.
type download struct {
	commit  plumbing.Hash
	request *packp.UploadPackRequest
	pack    []byte
	// isUnlisted is set if no reference points at the commit.
	isUnlisted bool
	// servesUnlisted is set if the server says that it serves such commits.
	servesUnlisted bool
	// isRefused is set if the server answered the request with an error.
	isRefused bool
}

func (d *download) askForCommit(text io.Reader) ([]byte, error) {
	offer, err := readOffer(text)
	if err != nil {
		return nil, err
	}
	wanted := d.commit
	d.isUnlisted = true
	d.servesUnlisted = offer.Capabilities.Supports(capability.AllowReachableSHA1InWant)
	for _, name := range slices.Sorted(maps.Keys(offer.References)) {
		if hash := offer.References[name]; peel(offer, name, hash) == d.commit {
			wanted = hash
			d.isUnlisted = false
			break
		}
	}
	return d.encode(offer, []plumbing.Hash{wanted}, offer.Capabilities.Supports(capability.Shallow))
}

func (d *download) askForHistory(text io.Reader) ([]byte, error) {
	offer, err := readOffer(text)
	var wanted []plumbing.Hash
	for name, hash := range offer.References {
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			wanted = append(wanted, hash)
		}
	}
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	return d.encode(offer, wanted, false)
}

// encode returns the request for some objects. It names none that the client has, so
// there is nothing to negotiate.
func (d *download) encode(offer *packp.AdvRefs, wanted []plumbing.Hash, isShallow bool) ([]byte, error) {
	d.request = packp.NewUploadPackRequest()
	d.request.Wants = wanted
	// Azure DevOps refuses a client without multi_ack_detailed.
	features := []capability.Capability{capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress}
	if isShallow {
		d.request.Depth = packp.DepthCommits(1)
		features = append(features, capability.Shallow)
	}
	for _, feature := range features {
		if !offer.Capabilities.Supports(feature) {
			continue
		}
		if err := d.request.Capabilities.Set(feature); err != nil {
			return nil, err
		}
	}
	var text bytes.Buffer
	if err := d.request.UploadRequest.Encode(&text); err != nil {
		return nil, err
	}
	err := pktline.NewEncoder(&text).EncodeString("done\n")
	return text.Bytes(), err
}

// read takes the pack out of the server's answer.
func (d *download) read(answer io.Reader) error {
	response := packp.NewUploadPackResponse(d.request)
	err := response.Decode(io.NopCloser(answer))
	if refusal, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		d.isRefused = true
		return refusal
	}
	if err != nil {
		return fmt.Errorf("the server's answer cannot be read: %w", err)
	}
	var pack io.Reader = response
	if d.request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	}
	d.pack, err = io.ReadAll(pack)
	if err == nil && !isWholePack(d.pack) {
		return errors.New("the server sent a damaged pack")
	}
	return err
}
