package chartstest

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
)

// IsArchive reports whether a path is that of a chart's archive.
func IsArchive(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.Contains(path, "/blobs/")
}

// OnArchives limits a fault to the downloads of archives.
func OnArchives(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if IsArchive(r.URL.Path) {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Times limits a fault to the first requests.
func Times(count int, fault Fault) Fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if seen.Add(1) <= int64(count) {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// Status answers with an HTTP status, and with Retry-After unless that is empty.
func Status(code int, retryAfter string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(code)
	}
}

// Truncate announces the whole answer and sends half of it.
func Truncate(w http.ResponseWriter, r *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
}

// Stall sends half of the answer, and then waits for the client to give up.
func Stall(w http.ResponseWriter, r *http.Request, next http.Handler) {
	Truncate(w, r, next)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// Redirect sends the client to the same path below another URL.
func Redirect(url string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, url+r.URL.Path+"?signature=s1gnature", http.StatusTemporaryRedirect)
	}
}
