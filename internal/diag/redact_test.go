package diag

import "testing"

func TestRedactURLs(t *testing.T) {
	for text, want := range map[string]string{
		`GET "https://me:secret@host/a.tgz?token=secret": no`:    `GET "https://host/a.tgz": no`,
		"unable to access 'https://me:a/b@c@example.com/r/': no": "unable to access 'https://example.com/r/': no",
		"https://to/ken@example.com/r":                           "https://example.com/r",
		"git@example.com:team/repo.git":                          "example.com:team/repo.git",
		"oci://127.0.0.1:5000/web@sha256:0a1b":                   "oci://127.0.0.1:5000/web@sha256:0a1b",
		"oci://me:secret@example.com/web@sha256:0a1b":            "oci://example.com/web@sha256:0a1b",
		"https://example.com/gh/repo@main/index.yaml":            "https://example.com/gh/repo@main/index.yaml",
		"https://example.com/via/https://me:secret@other/a":      "https://example.com/via/https://other/a",
		"redirect to /a.tgz?signature=secret refused":            "redirect to /a.tgz refused",
		"is it there?": "is it there?",
	} {
		if got := RedactURLs(text); got != want {
			t.Errorf("RedactURLs(%q) = %q, want %q", text, got, want)
		}
	}
}
