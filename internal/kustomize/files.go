package kustomize

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/source"
	"platen.dev/platen/internal/spec"
)

// attachment is a file that Kustomize may read, under a made-up name.
type attachment struct {
	// shown is the name of the file in a message.
	shown string
	data  []byte
}

// attach makes data readable for Kustomize, and returns the made-up file name.
func (p *plan) attach(shown string, data []byte) string {
	p.attachments = append(p.attachments, attachment{shown: shown, data: data})
	return fmt.Sprintf("%s%d", attachmentPrefix, len(p.attachments)-1)
}

// attachValues attaches data as canonical YAML, which every parser reads alike.
func (p *plan) attachValues(shown string, values ...any) string {
	var data []byte
	for _, value := range values {
		data = appendDocument(data, value)
	}
	return p.attach(shown, data)
}

func appendDocument(data []byte, value any) []byte {
	if len(data) > 0 {
		data = append(data, "---\n"...)
	}
	return manifest.AppendYAML(data, value)
}

// attachYAML attaches the YAML file that a kustomization names. It returns the
// made-up file name and the file's documents.
func (p *plan) attachYAML(l *layer, reference string, at site) (string, []manifest.Document) {
	file, documents := p.referencedDocuments(l, reference, at)
	values := make([]any, len(documents))
	for i, document := range documents {
		values[i] = document.Value
	}
	return p.attachValues(file, values...), documents
}

// resolve finds the file or folder that a kustomization names. As in Kustomize, a
// local one wins over a short URL such as github.com/a/b.
func (p *plan) resolve(l *layer, reference string, at site) (place source.Place, isFolder, ok bool) {
	if reference == "" {
		p.problems.Add(at.errorf(code.InvalidKustomization, "%s is empty", at.path).WithHint("name a file or a folder"))
		return source.Place{}, false, false
	}
	place, err := l.dir.Join(reference)
	if err == nil {
		isFolder, err = stat(place, at)
	}
	switch {
	case err == nil:
		return place, isFolder, true
	case spec.IsReference(reference):
		place, ok = p.resolveRemote(l, reference, at)
		if !ok {
			return source.Place{}, false, false
		}
		isFolder, err = stat(place, at)
	case looksRemote(reference):
		// The address is not repeated: it may hold a token.
		err = at.errorf(code.UnsupportedKustomization, "%s is neither a file nor a URL", at.path).
			WithHint("start a remote resource with https://, ssh:// or USER@HOST:")
	}
	p.problems.Add(diag.From(err, at.position())...)
	return place, isFolder, err == nil
}

// stat reports whether a place is a folder. Its error is for the entry that names the place.
func stat(place source.Place, at site) (isFolder bool, err error) {
	info, err := place.Files.Stat(place.Path)
	if source.IsGap(err) {
		return false, err
	}
	if err != nil {
		return false, at.errorf(code.MissingFile, "%v", err).WithHint("%s", suggestFile(place))
	}
	return info.IsDir(), nil
}

// suggestFile returns the hint for a file or folder that does not exist.
func suggestFile(missing source.Place) string {
	entries, _ := missing.Files.ReadDir(path.Dir(missing.Path))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return diag.Suggest(path.Base(missing.Path), names, "a path starts from the folder of the file that names it")
}

// contents reads a file. A failure is reported at the entry that names the file.
func (p *plan) contents(file source.Place, at site) ([]byte, bool) {
	data, err := file.Files.ReadFile(file.Path)
	if err != nil {
		p.problems.Add(diag.From(err, at.position())...)
	}
	return data, err == nil
}

// documents reads and parses a YAML file, and reports whether both worked.
func (p *plan) documents(file source.Place, at site) ([]manifest.Document, bool) {
	data, ok := p.contents(file, at)
	documents, problems := manifest.Parse(file.Path, data)
	p.problems.Add(problems...)
	return documents, ok && !problems.HasErrors()
}

// referencedDocuments returns the path and the documents of the YAML file that a
// kustomization names.
func (p *plan) referencedDocuments(l *layer, reference string, at site) (string, []manifest.Document) {
	file, _, ok := p.resolve(l, reference, at)
	if !ok {
		return "", nil
	}
	documents, ok := p.documents(file, at)
	if ok && len(documents) == 0 {
		data, _ := p.contents(file, at)
		p.problems.Add(source.CheckNotEmpty(file.Path, data, at.position())...)
	}
	return file.Path, documents
}

// inlineDocuments parses YAML that is written as a string in a kustomization.
func (p *plan) inlineDocuments(text string, at site) []manifest.Document {
	documents, problems := manifest.Parse("", []byte(text))
	for _, problem := range problems {
		problem.Message = fmt.Sprintf("line %d of %s: %s", problem.Position.Line, at.path, problem.Message)
		problem.Position = at.position()
		p.problems.Add(problem)
	}
	for i := range documents {
		documents[i].Locate = func(manifest.Path) diag.Position { return at.position() }
	}
	return documents
}

// inlineOrFile reads an entry that is either YAML or the name of a file.
func (p *plan) inlineOrFile(l *layer, entry string, at site) []manifest.Document {
	if isInline(entry) {
		return p.inlineDocuments(entry, at)
	}
	_, documents := p.referencedDocuments(l, entry, at)
	return documents
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// objects reads a file of resources.
func (p *plan) objects(file source.Place, at site) []*manifest.Object {
	data, ok := p.contents(file, at)
	if ok {
		p.problems.Add(source.CheckNotEmpty(file.Path, data, at.position())...)
	}
	objects, problems := manifest.Decode(file.Path, data)
	p.problems.Add(problems...)
	for _, object := range objects {
		if object.Encrypted == nil {
			object.Fields = withTextAnnotations(object.Fields, data)
			continue
		}
		// An encrypted file is copied byte for byte, with its own line ends.
		if raw, err := file.Files.ReadRaw(file.Path); err == nil {
			object.Encrypted.Data = raw
		}
	}
	return objects
}

// withTextAnnotations turns an annotation such as `port: 9090` into a string, as
// Kustomize does and bases rely on. A value whose spelling was lost in parsing,
// such as 1.10, stays a number, so that the checks report it.
func withTextAnnotations(fields map[string]any, file []byte) map[string]any {
	for key, value := range manifest.MapAt(fields, "metadata", "annotations") {
		switch value.(type) {
		case bool, int64, float64:
			if isSpelledIn(file, key, value) {
				fields = manifest.With(fields, fmt.Sprint(value), "metadata", "annotations", key)
			}
		}
	}
	return fields
}

// isSpelledIn reports whether file has "key: value", with the whole value spelled
// as Go prints it.
func isSpelledIn(file []byte, key string, value any) bool {
	entry := fmt.Appendf(nil, "%s: %v", key, value)
	for _, end := range []byte("\n ,}") {
		if bytes.Contains(file, append(entry, end)) {
			return true
		}
	}
	return bytes.HasSuffix(file, entry)
}
