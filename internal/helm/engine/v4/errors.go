package v4

import (
	"errors"
	"regexp"
	"sync"
)

// Helm 4 lays out some errors of text/template anew, with three lines to a frame:
//
//	web/templates/a.yaml:6:9
//	  executing "web/templates/a.yaml" at <.Values.a.b>:
//	    nil pointer evaluating interface {}.b
var frame = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\n)([^\n]+:\d+:\d+)\n  (executing "[^"]*" at <(?s:.*?)>:)\n    `)
})

// asUnderHelm3 returns an error of the engine in the words of text/template again.
func asUnderHelm3(err error) error {
	if err == nil || !frame().MatchString(err.Error()) {
		return err
	}
	return errors.New(frame().ReplaceAllString(err.Error(), " template: $1: $2 "))
}
