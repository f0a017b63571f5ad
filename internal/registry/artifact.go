package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	orasregistry "oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"

	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// Blob is a part of an artifact.
type Blob struct {
	MediaType string
	Data      []byte
}

func (b Blob) descriptor() ocispec.Descriptor {
	return content.NewDescriptorFromBytes(b.MediaType, b.Data)
}

// Artifact is an OCI artifact with one layer.
type Artifact struct {
	Config, Layer Blob
	Annotations   map[string]string
}

// manifest returns the OCI manifest that lists the artifact's blobs.
func (a Artifact) manifest() Blob {
	manifest := ocispec.Manifest{
		MediaType:   ocispec.MediaTypeImageManifest,
		Config:      a.Config.descriptor(),
		Layers:      []ocispec.Descriptor{a.Layer.descriptor()},
		Annotations: a.Annotations,
	}
	manifest.SchemaVersion = 2
	data, _ := json.Marshal(manifest) // Strings and numbers cannot fail to marshal.
	return Blob{MediaType: manifest.MediaType, Data: data}
}

// Digest returns the name that a registry gives the artifact.
func (a Artifact) Digest() string { return a.manifest().descriptor().Digest.String() }

// Location is a tag in a registry.
type Location struct{ reference orasregistry.Reference }

// ParseLocation reads oci://HOST/PATH[:TAG]. The tag is latest by default, as
// for Flux. Errors do not repeat the text, which may hold a password.
func ParseLocation(text string) (Location, error) {
	rest, isOCI := strings.CutPrefix(text, ociScheme)
	if strings.Contains(rest, "@") {
		return Location{}, problem(code.Usage, "the URL of an artifact holds neither a login nor a digest").
			WithHint("write oci://HOST/PATH:TAG, and log in with `docker login`")
	}
	reference, err := orasregistry.ParseReference(rest)
	if !isOCI || err != nil {
		return Location{}, problem(code.Usage, "the URL of the artifact is not valid").
			WithHint("write oci://HOST/PATH:TAG, with the path in lower case")
	}
	reference.Reference = reference.ReferenceOrDefault()
	return Location{reference}, nil
}

func (l Location) String() string { return ociScheme + l.reference.String() }

func (l Location) isLoopback() bool {
	host := (&url.URL{Host: l.reference.Registry}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Tag reads and moves a tag, with the logins and settings that charts use.
type Tag struct {
	at         Location
	registry   *ociRegistry
	repository *oras.Repository
}

// Tag returns the tag at a location, without a request.
func (c *Client) Tag(at Location) (*Tag, error) {
	address := ociScheme + at.reference.Registry + "/" + at.reference.Repository
	opened, err := c.newOCIRegistry(address, c.effectiveAccess(address, spec.RepositoryAccess{}))
	if err != nil {
		return nil, err
	}
	repository := &oras.Repository{Client: opened.auth, Reference: at.reference, PlainHTTP: opened.access.PlainHTTP}
	return &Tag{at: at, registry: opened, repository: repository}, nil
}

// do runs requests. If they fail, the error starts with "cannot" and the verb.
func (t *Tag) do(ctx context.Context, verb string, requests func(context.Context) error) error {
	ctx, end := t.registry.client.beginDownload(ctx, t.at.String(), maxIndexSize)
	defer end()
	err := requests(ctx)
	if isPlainHTTP(err) && t.at.isLoopback() {
		// A registry for development has no certificate, and nothing leaves the machine.
		t.repository.PlainHTTP = true
		err = requests(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		return nil
	}
	client := t.registry.client
	loginHint := func() string {
		return t.registry.login(ctx).hint("docker login "+t.at.reference.Registry, client.AccessNames())
	}
	return client.requestProblem(verb, t.at.String(), err, loginHint, "some registries need the repository to be created first")
}

// Digest returns the digest of what the tag points to, or "" if there is no such tag.
func (t *Tag) Digest(ctx context.Context) (digest string, err error) {
	err = t.do(ctx, "look up", func(ctx context.Context) error {
		descriptor, err := t.repository.Resolve(ctx, t.at.reference.Reference)
		digest = descriptor.Digest.String()
		if status(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
	return digest, err
}

// Annotations returns the artifact's annotations, or none if there is no such tag.
func (t *Tag) Annotations(ctx context.Context) (annotations map[string]string, err error) {
	err = t.do(ctx, "fetch", func(ctx context.Context) error {
		manifest, _, err := t.registry.manifest(ctx, t.repository, t.at.String(), t.at.reference.Reference)
		if status(err) == http.StatusNotFound {
			return nil
		}
		if err != nil {
			return err
		}
		annotations = manifest.Annotations
		return nil
	})
	return annotations, err
}

// Layer returns the first layer of the artifact, or nil if there is no such tag.
func (t *Tag) Layer(ctx context.Context) (data []byte, err error) {
	err = t.do(ctx, "fetch", func(ctx context.Context) error {
		manifest, _, err := t.registry.manifest(ctx, t.repository, t.at.String(), t.at.reference.Reference)
		switch {
		case status(err) == http.StatusNotFound:
			return nil
		case err != nil:
			return err
		case len(manifest.Layers) == 0:
			return errors.New("it has no layer")
		}
		data, err = t.registry.layer(ctx, t.repository, t.at.String(), manifest.Layers[0])
		return err
	})
	return data, err
}

// Push uploads an artifact. The tag moves last, so a failure leaves the tag as it was.
func (t *Tag) Push(ctx context.Context, artifact Artifact) error {
	return t.do(ctx, "push", func(ctx context.Context) error {
		for _, blob := range []Blob{artifact.Config, artifact.Layer} {
			// If the registry cannot say whether it has the blob, the upload is tried anyway.
			if known, _ := t.repository.Exists(ctx, blob.descriptor()); known {
				continue
			}
			if err := t.repository.Push(ctx, blob.descriptor(), bytes.NewReader(blob.Data)); err != nil {
				return err
			}
		}
		manifest := artifact.manifest()
		return t.repository.PushReference(ctx, manifest.descriptor(), bytes.NewReader(manifest.Data), t.at.reference.Reference)
	})
}
