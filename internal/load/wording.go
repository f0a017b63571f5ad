package load

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file holds every match on the wording of CUE's errors. An upgrade of CUE
// may reword an error, so wording_test.go provokes each of them.

// isDisjunction reports whether every branch of a disjunction failed.
func (f fault) isDisjunction() bool { return strings.Contains(f.message, "empty disjunction") }

// isUnknownField reports whether a closed struct refused a field.
func (f fault) isUnknownField() bool { return f.message == "field not allowed" }

// isIncomplete reports whether a field has a type, or several possible values, but no single value.
func (f fault) isIncomplete() bool { return strings.HasPrefix(f.message, "incomplete value") }

// isRequiredField reports whether a field that is marked with ! is not set.
func (f fault) isRequiredField() bool { return strings.HasPrefix(f.message, "field is required") }

// isInvalidRegexp reports whether the pattern of =~ or !~ does not compile.
func (f fault) isInvalidRegexp() bool { return strings.Contains(f.message, "invalid regexp") }

// isUndeclared reports whether the source refers to name without declaring it.
func (f fault) isUndeclared(name string) bool {
	return f.message == `reference "`+name+`" not found`
}

// isMissingTypes reports whether an import names generated types that do not exist.
func (f fault) isMissingTypes() bool {
	return strings.Contains(f.message, `cannot find package "platen.dev/types/`)
}

// explicitError starts the message for a _|_ in the source.
const explicitError = "explicit error"

// isExplicitError reports whether the fault comes from a _|_ in the source.
func (f fault) isExplicitError() bool { return strings.HasPrefix(f.message, explicitError) }

// undefinedField returns the field that a selector such as facts.region did not find.
func undefinedField(message string) (name string, ok bool) {
	_, name, ok = strings.Cut(message, "undefined field: ")
	return name, ok
}

// importFailure returns the cause of a failed import, without the chain of
// imports and positions that CUE puts before the cause.
func importFailure(err error) (cause string, ok bool) {
	_, cause, ok = strings.Cut(err.Error(), "import failed: ")
	if !ok {
		return "", false
	}
	return regexp.MustCompile(`import failed: |/\S+:\d+:\d+: `).ReplaceAllString(cause, ""), true
}

// refusedTag returns the name of a -t tag that the package being loaded does not use.
func refusedTag(err error) (name string, ok bool) {
	match := regexp.MustCompile(`no tag for (".*")|tag (".*") not used in any file`).FindStringSubmatch(err.Error())
	if match == nil {
		return "", false
	}
	// Only one of the two groups matched, and the other is empty.
	name, _ = strconv.Unquote(match[1] + match[2])
	return name, true
}

// quotingOpenings returns the phrases after which CUE's messages quote values.
func quotingOpenings() []string {
	return []string{
		"conflicting values", "invalid value", "invalid operand", "incomplete value",
		"cannot use", "cannot range over", "error in call",
	}
}

// quotesValues reports whether the message contains one of quotingOpenings.
func quotesValues(message string) bool {
	return slices.ContainsFunc(quotingOpenings(), func(opening string) bool { return strings.Contains(message, opening) })
}
