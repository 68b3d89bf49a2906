package api

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/fleet"
	"github.com/bridle-agent/bridle/internal/service"
)

// These routes are the Sandbox API in the words of Alibaba Cloud AgentRun, as its Python SDK
// speaks them. Its data endpoint is /sandboxes, and its control endpoint is under the API's date.
const (
	agentRunSandbox   = "/sandboxes/{sandbox_id}"
	agentRunControl   = "/2025-09-10"
	agentRunTemplate  = agentRunControl + "/templates/{template}"
	agentRunType      = "Browser"
	agentRunTokenName = "X-Acs-Security-Token"
)

type (
	agentRunBox struct {
		ID       string    `json:"sandboxId"`
		Template string    `json:"templateName"`
		Status   string    `json:"status"`
		Idle     int       `json:"sandboxIdleTimeoutSeconds"`
		Created  time.Time `json:"createdAt"`
		Ended    time.Time `json:"endedAt,omitzero"`
	}
	agentRunSpec struct {
		Name     string `json:"templateName"`
		Type     string `json:"templateType"`
		Status   string `json:"status"`
		Idle     int    `json:"sandboxIdleTimeoutInSeconds,omitempty"`
		Lifetime int    `json:"sandboxTTLInSeconds,omitempty"`
	}
)

func (s *Server) agentRunRoutes() {
	add := func(method, path string, role Role, node func(*http.Request) (string, error), handler func(http.ResponseWriter, *http.Request) error) {
		// The SDK signs with a secret that a server would have to keep, and ours keeps only hashes. So the key is the security token.
		token := func(r *http.Request) string { return r.Header.Get(agentRunTokenName) }
		s.handleRaw(route{method: method, path: path, role: role, node: node, credential: token, refuse: s.refuseAsAgentRun, hidden: true}, handler)
	}
	add("POST", "/sandboxes", Operator, s.freeNode, enveloped(s.agentRunCreate))
	add("GET", agentRunControl+"/sandboxes", Viewer, nil, enveloped(s.agentRunList))
	add("GET", agentRunSandbox, Viewer, nil, enveloped(func(r *http.Request) (any, error) {
		return asAgentRunBox(s.fleet.Get(r.Context(), tenantOf(r.Context()), r.PathValue("sandbox_id")))
	}))
	end := enveloped(func(r *http.Request) (any, error) {
		return asAgentRunBox(s.fleet.Delete(r.Context(), tenantOf(r.Context()), r.PathValue("sandbox_id")))
	})
	add("DELETE", agentRunSandbox, Operator, s.sandboxNode, end)
	add("POST", agentRunSandbox+"/stop", Operator, s.sandboxNode, end)
	add("GET", agentRunSandbox+"/health", Viewer, s.sandboxNode, func(w http.ResponseWriter, r *http.Request) error {
		_, err := s.liveSandbox(r)
		if err == nil {
			sendJSON(w, http.StatusOK, map[string]string{"status": "ok"})
		}
		return err
	})
	add("GET", agentRunSandbox+"/ws/automation", Operator, s.sandboxNode, s.serveCDP)
	add("GET", agentRunSandbox+"/ws/liveview", Operator, s.sandboxNode, s.serveVNC)
	add("GET", agentRunSandbox+"/ws/livestream", Operator, s.sandboxNode, s.serveVNC)
	add("GET", agentRunSandbox+"/recordings", Viewer, s.sandboxNode, s.agentRunRecordings)
	add("GET", agentRunSandbox+"/recordings/{recording}", Viewer, s.sandboxNode, s.sendRecording)
	add("DELETE", agentRunSandbox+"/recordings/{recording}", Operator, s.sandboxNode, s.deleteRecording)

	add("POST", agentRunControl+"/templates", Operator, nil, enveloped(s.agentRunPutTemplate))
	add("PUT", agentRunTemplate, Operator, nil, enveloped(s.agentRunPutTemplate))
	add("GET", agentRunControl+"/templates", Viewer, nil, enveloped(s.agentRunTemplates))
	add("GET", agentRunTemplate, Viewer, nil, enveloped(func(r *http.Request) (any, error) {
		return asAgentRunSpec(s.fleet.Template(r.Context(), tenantOf(r.Context()), r.PathValue("template")))
	}))
	add("DELETE", agentRunTemplate, Operator, nil, enveloped(func(r *http.Request) (any, error) {
		return asAgentRunSpec(s.fleet.DeleteTemplate(r.Context(), tenantOf(r.Context()), r.PathValue("template")))
	}))
}

func enveloped(handler func(*http.Request) (any, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		data, err := handler(r)
		if err == nil {
			sendJSON(w, http.StatusOK, map[string]any{"code": "SUCCESS", "requestId": rand.Text(), "data": data})
		}
		return err
	}
}

func (s *Server) refuseAsAgentRun(w http.ResponseWriter, r *http.Request, err error) {
	err = s.problem(r.Context(), err)
	if with, is := errors.AsType[huma.HeadersError](err); is {
		maps.Copy(w.Header(), with.GetHeaders())
	}
	problem, _ := errors.AsType[huma.StatusError](err)
	status, message := problem.GetStatus(), problem.Error()
	if status == http.StatusUnauthorized {
		message += "; give a key of Bridle's as AGENTRUN_SECURITY_TOKEN"
	}
	code := "ERR_" + strings.ToUpper(strings.ReplaceAll(http.StatusText(status), " ", "_"))
	sendJSON(w, status, map[string]string{"code": code, "message": message, "requestId": rand.Text()})
}

func readJSON(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		if err = json.Unmarshal(body, into); err != nil {
			return huma.Error400BadRequest("the body: " + err.Error())
		}
	}
	return err
}

func asAgentRunBox(box fleet.Sandbox, err error) (agentRunBox, error) {
	status := map[string]string{fleet.Ready: "READY", fleet.Ended: "TERMINATED"}[box.Status]
	return agentRunBox{box.ID, box.Template, status, box.IdleSeconds, box.Created, box.Ended}, err
}

func asAgentRunSpec(t fleet.Template, err error) (agentRunSpec, error) {
	return agentRunSpec{t.Name, agentRunType, "READY", t.IdleSeconds, t.LifetimeSeconds}, err
}

func (s *Server) agentRunCreate(r *http.Request) (any, error) {
	var in struct {
		agentRunBox
		NASConfig, OSSMountConfig, PolarFSConfig any
	}
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	if in.NASConfig != nil || in.OSSMountConfig != nil || in.PolarFSConfig != nil {
		return nil, huma.Error422UnprocessableEntity("a sandbox of Bridle's mounts no storage")
	}
	request := fleet.Request{ID: in.ID, Template: in.Template, Settings: fleet.Settings{IdleSeconds: in.Idle}}
	return asAgentRunBox(s.fleet.Create(r.Context(), tenantOf(r.Context()), request))
}

func (s *Server) agentRunList(r *http.Request) (any, error) {
	all, err := s.fleet.List(r.Context(), tenantOf(r.Context()))
	query, items := r.URL.Query(), []agentRunBox{}
	fits := func(name, value string) bool { return strings.EqualFold(cmp.Or(query.Get(name), value), value) }
	for _, box := range all {
		if item, _ := asAgentRunBox(box, nil); fits("status", item.Status) && fits("templateName", item.Template) && fits("templateType", agentRunType) {
			items = append(items, item)
		}
	}
	if token := query.Get("nextToken"); token != "" { // the id of the first on the page
		for len(items) > 0 && items[0].ID != token {
			items = items[1:]
		}
	}
	page := map[string]any{"items": items}
	if most, _ := strconv.Atoi(query.Get("maxResults")); most > 0 && most < len(items) {
		page["items"], page["nextToken"] = items[:most], items[most].ID
	}
	return page, err
}

func (s *Server) agentRunRecordings(w http.ResponseWriter, r *http.Request) error {
	files, err := s.fleet.Recordings(r.Context(), tenantOf(r.Context()), r.PathValue("sandbox_id"))
	recordings := []map[string]any{}
	for _, file := range files {
		recordings = append(recordings, map[string]any{"filename": file.Name, "size": file.Size})
	}
	if err == nil {
		sendJSON(w, http.StatusOK, map[string]any{"recordings": recordings, "total": len(recordings)})
	}
	return err
}

// agentRunPutTemplate takes a template's times. What only Bridle's own route can set stays as it is.
func (s *Server) agentRunPutTemplate(r *http.Request) (any, error) {
	var in agentRunSpec
	if err := readJSON(r, &in); err != nil {
		return nil, err
	}
	if cmp.Or(in.Type, agentRunType) != agentRunType {
		return nil, huma.Error422UnprocessableEntity("Bridle has templates of the type Browser only")
	}
	ctx, name := r.Context(), cmp.Or(r.PathValue("template"), in.Name)
	t, err := s.fleet.Template(ctx, tenantOf(ctx), name)
	switch creates := r.Method == http.MethodPost; {
	case creates && err == nil:
		return nil, huma.Error409Conflict("the template already exists")
	case err != nil && (!creates || !errors.Is(err, service.ErrNotFound)):
		return nil, err
	}
	t.Name, t.IdleSeconds, t.LifetimeSeconds = name, cmp.Or(in.Idle, t.IdleSeconds), cmp.Or(in.Lifetime, t.LifetimeSeconds)
	return asAgentRunSpec(s.fleet.PutTemplate(ctx, tenantOf(ctx), t))
}

func (s *Server) agentRunTemplates(r *http.Request) (any, error) {
	all, err := s.fleet.Templates(r.Context(), tenantOf(r.Context()))
	number, _ := strconv.Atoi(r.URL.Query().Get("pageNumber"))
	size, _ := strconv.Atoi(r.URL.Query().Get("pageSize"))
	number, size = max(number, 1), cmp.Or(max(size, 0), len(all))
	items := []agentRunSpec{}
	for i, t := range all {
		if item, _ := asAgentRunSpec(t, nil); i/size == number-1 {
			items = append(items, item)
		}
	}
	return map[string]any{"items": items, "pageNumber": number, "pageSize": size, "total": len(all)}, err
}
