package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Helm's engine cannot be given functions. The one way from a template back to
// Go is the cluster client behind lookup, so templates are edited to fetch a
// callback through it and call its methods:
//
//	randAlphaNum 8   becomes   (lookup "" "" "" "17").callback.RandAlphaNum 8
//
// 17 numbers the site. No edit adds or removes a line.

const callbackKey = "callback"

// edit replaces length bytes at offset.
type edit struct {
	offset, length int
	text           string
}

// editor collects the edits to one template.
type editor struct {
	edits   []edit
	newSite func(offset int) int
}

// instrument returns the edits to a template, in order. newSite numbers a site.
func instrument(text string, newSite func(offset int) int) []edit {
	e := &editor{newSite: newSite}
	// A named template can recurse only if it calls a template. So define holds the
	// action that opens it until the first such call, and only then gets its step.
	var define action
	for a := range actions(text) {
		for i, t := range a {
			e.editToken(a, i)
			if define != nil && (t.text == "include" || t.text == "template") {
				e.startBodyWith(define, "Step")
				define = nil
			}
		}
		switch a[0].text {
		case "range":
			e.startBodyWith(a, "Step")
		case "define", "block":
			define = slices.Clone(a)
		}
	}
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Compare(a.offset, b.offset) })
	return e.edits
}

// editToken makes the edit that token i of an action needs, if any.
func (e *editor) editToken(a action, i int) {
	t := a[i]
	isHasMethod := t.kind == tokenField && strings.HasSuffix(t.text, ".Has")
	switch {
	case t.kind == tokenWord && isReplaced(t.text) && !a.sortsResult(i):
		method := strings.ToUpper(t.text[:1]) + t.text[1:]
		e.edits = append(e.edits, edit{offset: t.start, length: len(t.text), text: e.method(t, method)})
	case t.text == "tpl":
		e.passArgument(a, i, "Template")
	case t.text == "has" && strings.HasSuffix(a.text(a.commandEnd(i)-1), ".APIVersions"):
		e.passArgument(a, i, "Asked")
	case isHasMethod && a.text(i-1) == "|":
		e.insert(t.start, e.method(t, "Asked")+" | ")
	case isHasMethod:
		e.passArgument(a, i, "Asked")
	}
}

// method returns the template text for a method of callback, with a new site at a token.
func (e *editor) method(at token, name string) string {
	return `(lookup "" "" "" "` + strconv.Itoa(e.newSite(at.start)) + `").` + callbackKey + "." + name
}

func (e *editor) insert(offset int, text string) {
	e.edits = append(e.edits, edit{offset: offset, text: text})
}

// passArgument sends the first argument of the call at i through a method.
func (e *editor) passArgument(a action, i int, method string) {
	hasArgument := a.operandEnd(i+1) > i+1 && !a.isChained(i)
	if hasArgument {
		e.passOperand(a, i+1, e.method(a[i], method))
	}
}

// passOperand makes the operand that starts at token i the last argument of a call.
func (e *editor) passOperand(a action, i int, call string) {
	e.insert(a[i].start, "("+call+" ")
	e.insert(a[a.operandEnd(i)-1].end, ")")
}

// startBodyWith starts the body that an action opens with a call of a method. The
// call takes over the action's closing braces, and so any trimming of space.
func (e *editor) startBodyWith(a action, method string) {
	e.insert(a[len(a)-1].end, "}}{{"+e.method(a[0], method))
}

// isReplaced reports whether callback has a method that takes a function's place.
func isReplaced(function string) bool {
	switch function {
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle",
		"bcrypt", "htpasswd", "encryptAES", "decryptAES", "genPrivateKey", "buildCustomCert",
		"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
		"now", "ago", "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "toDate", "mustToDate", "durationRound",
		"keys", "values", "lookup", "getHostByName", "repeat", "until", "untilStep", "seq",
		"set", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite":
		return true
	}
	return false
}

// sortsResult recognises `keys x | sortAlpha`, which is common and needs no
// second rendering to be found stable.
func (a action) sortsResult(i int) bool {
	if a[i].text != "keys" {
		return false
	}
	end := a.commandEnd(i)
	if a.text(end) == "|" && a.text(end+1) == "uniq" {
		end += 2
	}
	isPipedToSort := a.text(end) == "|" && a.text(end+1) == "sortAlpha"
	isArgumentOfSort := a.text(i-2) == "sortAlpha" && a.text(i-1) == "(" && a.text(end) == ")"
	return isPipedToSort || isArgumentOfSort
}

func applyEdits(text string, edits []edit) string {
	var b strings.Builder
	b.Grow(len(text) + 64*len(edits))
	done := 0
	for _, e := range edits {
		b.WriteString(text[done:e.offset])
		b.WriteString(e.text)
		done = e.offset + e.length
	}
	b.WriteString(text[done:])
	return b.String()
}

// originalOffset translates a line, and a count of bytes into it, from the
// edited template to an offset in the author's.
func (t *templateFile) originalOffset(line, column int) int {
	start := 0
	for range line - 1 {
		start += strings.IndexByte(t.text[start:], '\n') + 1
	}
	offset := start + column
	for _, e := range t.edits {
		if e.offset >= start && e.offset < offset {
			offset = max(e.offset, offset-len(e.text)+e.length)
		}
	}
	return offset
}

var callbackText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\(lookup "" "" "" "\d+"\)\.` + callbackKey + `\.\w+|(?:error calling|args for) [A-Z]\w*`)
})

// withoutCallbacks gives functions their own names back in a message of the engine.
func withoutCallbacks(message string) string {
	return callbackText().ReplaceAllStringFunc(message, func(match string) string {
		nameStart := strings.LastIndexAny(match, ". ") + 1
		method := match[nameStart:]
		function := strings.ToLower(method[:1]) + method[1:]
		switch {
		case match[0] == '(':
			return function
		case isReplaced(function):
			return match[:nameStart] + function
		}
		return match
	})
}
