package api

import (
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/report"
)

const yamlType = "application/yaml"

// pictureTypes are all that a browser may show. Whatever else a page left is only for saving.
var pictureTypes = map[string]string{".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".png": "image/png"}

func (s *Server) artifactRoutes() {
	handle(s, route{id: "listArtifacts", method: "GET", path: "/v1/runs/{run_id}/artifacts", role: Viewer, node: s.filesNode, summary: "List a run's files"},
		func(ctx context.Context, in *RunID) (*reply[list[service.Artefact]], error) {
			return listOf(s.Service.Artefacts(ctx, tenantOf(ctx), in.ID))
		})
	s.handleRaw(route{id: "getArtifact", method: "GET", path: "/v1/runs/{run_id}/artifacts/{file...}", role: Viewer, node: s.filesNode, produces: "*/*", summary: "Download one of a run's files"},
		func(w http.ResponseWriter, r *http.Request) error {
			file, err := s.Service.OpenArtefact(r.Context(), tenantOf(r.Context()), r.PathValue("run_id"), r.PathValue("file"))
			if err != nil {
				return err
			}
			defer file.Close()
			sendFile(w, r.PathValue("file"), "application/octet-stream", file)
			return nil
		})
	handle(s, route{id: "getTimeline", method: "GET", path: "/v1/runs/{run_id}/timeline", role: Viewer, summary: "Get a run's journal as steps"},
		func(ctx context.Context, in *RunID) (*reply[*timeline.Timeline], error) {
			return ok(fromFolder(ctx, s.Service, in.ID, timeline.Read))
		})

	s.handleDerived(route{id: "getRunRecipe", path: "/v1/runs/{run_id}/recipe", produces: yamlType, summary: "Get the recipe of a run that succeeded"}, ".yaml",
		func(ctx context.Context, id string) ([]byte, error) {
			text, err := s.Service.RunRecipe(ctx, tenantOf(ctx), id)
			return []byte(text), err
		})
	s.handleDerived(route{id: "getRunCase", path: "/v1/runs/{run_id}/case", produces: yamlType, summary: "Get a run as an eval case"}, ".case.yaml",
		func(ctx context.Context, id string) ([]byte, error) { return fromFolder(ctx, s.Service, id, caseOf) })
	s.handleDerived(route{id: "getRunReport", path: "/v1/runs/{run_id}/report", produces: "text/html", summary: "Get a run as one HTML file"}, ".html",
		func(ctx context.Context, id string) ([]byte, error) { return fromFolder(ctx, s.Service, id, reportOf) })
}

// filesNode is the address of the node that a run is under way on, which alone has its files so far.
func (s *Server) filesNode(r *http.Request) (string, error) {
	_, address, _ := s.Service.View(r.Context(), tenantOf(r.Context()), r.PathValue("run_id")) // for any other run, this node answers
	return address, nil
}

// handleDerived adds the download of a file that is made from a run.
func (s *Server) handleDerived(rt route, ending string, derive func(ctx context.Context, id string) ([]byte, error)) {
	rt.method, rt.role = "GET", Viewer
	s.handleRaw(rt, func(w http.ResponseWriter, r *http.Request) error {
		content, err := derive(r.Context(), r.PathValue("run_id"))
		if err == nil {
			sendFile(w, r.PathValue("run_id")+ending, rt.produces, bytes.NewReader(content))
		}
		return err
	})
}

// fromFolder reads a run's folder. What read cannot make of it, as of a run that has not begun, is a conflict.
func fromFolder[T any](ctx context.Context, svc *service.Service, id string, read func(dir string) (T, error)) (value T, err error) {
	dir, release, err := svc.Folder(ctx, tenantOf(ctx), id)
	if err != nil {
		return value, err
	}
	defer release()
	if value, err = read(dir); err != nil {
		return value, huma.Error409Conflict(strings.ReplaceAll(err.Error(), dir, id))
	}
	return value, nil
}

func reportOf(dir string) ([]byte, error) {
	var page bytes.Buffer
	err := report.Run(&page, dir)
	return page.Bytes(), err
}

func caseOf(dir string) ([]byte, error) {
	c, notes, err := eval.FromRun(dir)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "bridle-case-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, "case.yaml")
	if err := eval.Append(file, c); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(file)
	for _, note := range notes {
		text = append(text, "# "+note+"\n"...)
	}
	return text, err
}

// sendFile sends a picture to be shown, and anything else as an attachment of mediaType.
func sendFile(w http.ResponseWriter, name, mediaType string, content io.Reader) {
	disposition := "attachment"
	if picture, is := pictureTypes[path.Ext(name)]; is {
		disposition, mediaType = "inline", picture
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(name)}))
	w.WriteHeader(http.StatusOK)
	if _, err := io.Copy(w, content); err != nil {
		panic(http.ErrAbortHandler) // a part must not pass for the whole
	}
}
