// Command gendoc writes the man pages and shell completions that a release ships.
// It is a program of its own, so that platen's binary needs no Markdown converter.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"platen.dev/platen/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gendoc DIR")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// generate replaces the folders man and completions in dir.
func generate(dir string) error {
	man := filepath.Join(dir, "man")
	completions := filepath.Join(dir, "completions")
	for _, folder := range []string{man, completions} {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	return errors.Join(
		// The pages' date is that of SOURCE_DATE_EPOCH, if it is set.
		doc.GenManTree(root, &doc.GenManHeader{Source: "platen", Manual: "platen manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "platen.bash"), true),
		root.GenFishCompletionFile(filepath.Join(completions, "platen.fish"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_platen")),
	)
}
