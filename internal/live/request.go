package live

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

const (
	// fieldManager must not start with kubectl, whose changes Flux undoes.
	fieldManager = "platen"
	// workers is how many requests are under way at once.
	workers = 16
	// maxMessage cuts a server's message, which may hold a whole Pod template.
	maxMessage = 300
)

func (c *Client) get(ctx context.Context, path string, into any) error {
	return send(ctx, c.rest.Get().AbsPath(path), into)
}

// merge changes an object by a JSON merge patch.
func (c *Client) merge(ctx context.Context, path string, patch map[string]any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return send(ctx, c.rest.Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", fieldManager).Body(body), nil)
}

func send(ctx context.Context, request *rest.Request, into any) error {
	return decodeResult(request.Do(ctx), into)
}

func decodeResult(result rest.Result, into any) error {
	if err := result.Error(); err != nil || into == nil {
		return err
	}
	body, _ := result.Raw()
	// Unlike the standard library, this keeps whole numbers as int64.
	if kubejson.Unmarshal(body, into) != nil {
		return errors.New("its answer is not that of a Kubernetes API server")
	}
	return nil
}

func failure(c code.Code, format string, args ...any) diag.Problem {
	return diag.Errorf(c, diag.Position{}, format, args...)
}

// requestError words a request's error in one line. toDo says what the request
// was for, such as "read the Secret db".
func (c *Client) requestError(err error, toDo string) error {
	_, isStatus := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return failure(code.ClusterUnreachable, "the context %q did not %s in time", c.Context, toDo)
	case apierrors.IsUnauthorized(err):
		return failure(code.ClusterUnreachable, "%s does not accept the credentials of the context %q", c.server, c.Context)
	case isDenied(err):
		return failure(code.ClusterUnreachable, "the context %q may not %s", c.Context, toDo)
	case isStatus:
		return failure(code.ClusterUnreachable, "the context %q cannot %s: %s", c.Context, toDo, shortLine(err.Error()))
	}
	return failure(code.ClusterUnreachable, "cannot reach %s, of the context %q: %s", c.server, c.Context, shortLine(networkCause(err).Error()))
}

// isDenied tells missing rights from a refusal by admission, which has the same status.
// Only the API server's wording differs: User "name" cannot patch resource ...
func isDenied(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `" cannot `)
}

// networkCause drops the layers that repeat the address.
func networkCause(err error) error {
	if e, ok := errors.AsType[*os.SyscallError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New(e.Err)
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// shortLine puts the first paragraph of text on one line. If that line is
// longer than maxMessage, shortLine leaves out its middle.
func shortLine(text string) string {
	// A credential plugin's error goes on with advice, after an empty line.
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n\n")
	line := []rune(diag.OneLine(text))
	if len(line) > maxMessage {
		// Kubernetes puts the reason after the value.
		return string(line[:maxMessage*2/3]) + " ... " + string(line[len(line)-maxMessage/3:])
	}
	return string(line)
}
