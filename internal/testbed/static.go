package testbed

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
)

// StartPythonDocs serves Debian's copy of Python's documentation. Its largest
// page is /library/stdtypes.html.
func StartPythonDocs(context.Context) (*Site, error) {
	const dir = "/usr/share/doc/python3/html"
	if err := installed("Python's documentation", dir); err != nil {
		return nil, err
	}
	return serve(http.FileServer(http.Dir(dir))), nil
}

// StartAdminLTE serves the sample pages of AdminLTE 3. These have all of their
// plug-ins: /index3.html, /pages/forms/general.html, /pages/tables/simple.html.
func StartAdminLTE(context.Context) (*Site, error) {
	dir, err := webFolder("adminlte")
	if err != nil {
		return nil, err
	}
	return serve(http.FileServer(http.Dir(dir))), nil
}

// StartLibraries serves the scripts of packages.txt, such as /axe.js.
func StartLibraries(context.Context) (*Site, error) {
	dir, err := webFolder("lib")
	if err != nil {
		return nil, err
	}
	return serve(http.FileServer(http.Dir(dir))), nil
}

func serve(handler http.Handler) *Site {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Some pages link to fonts on the internet; no browser may go for them.
		w.Header().Set("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:")
		handler.ServeHTTP(w, r)
	}))
	return &Site{URL: server.URL, stop: func() error { server.Close(); return nil }}
}

// webFolder finds a folder that `make testbed` unpacked from packages.txt,
// from anywhere in the repository.
func webFolder(name string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		web := filepath.Join(dir, ".tools", "web")
		if _, err := os.Stat(filepath.Join(web, ".unpacked")); err == nil {
			return filepath.Join(web, name), nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", fmt.Errorf(".tools/web/%s is %w", name, ErrNotInstalled)
		}
		dir = parent
	}
}
