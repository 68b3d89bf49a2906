package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/ui"
)

//go:embed assets
var assetFiles embed.FS

// assetTypes are our own, since a system's table may call a script plain text.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// assets gives the files by name, and a version that changes with any of them.
var assets = sync.OnceValues(func() (files map[string][]byte, version string) {
	files = map[string][]byte{"ui.css": []byte(ui.Style)}
	digest := sha256.New()
	digest.Write(files["ui.css"])
	entries, _ := assetFiles.ReadDir("assets") // they are embedded
	for _, entry := range entries {
		files[entry.Name()], _ = assetFiles.ReadFile("assets/" + entry.Name())
		digest.Write(files[entry.Name()])
	}
	return files, fmt.Sprintf("%.6x", digest.Sum(nil))
})

func assetPath(name string) string {
	_, version := assets()
	return "/assets/" + version + "/" + name
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	files, version := assets()
	name := r.PathValue("name")
	if files[name] == nil {
		http.NotFound(w, r)
		return
	}
	if r.PathValue("version") == version { // during an upgrade, a page may come from another node
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(files[name]))
}
