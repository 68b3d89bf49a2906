package rental

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/agentrun"
	"github.com/bridle-agent/bridle/internal/cdp"
)

// The variables that AgentRun's SDK reads.
var (
	agentRunAccount = []string{"AGENTRUN_ACCOUNT_ID", "FC_ACCOUNT_ID"}
	agentRunRegion  = []string{"AGENTRUN_REGION", "FC_REGION"}
	agentRunKeyID   = []string{"AGENTRUN_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_ID"}
	agentRunSecret  = []string{"AGENTRUN_ACCESS_KEY_SECRET", "ALIBABA_CLOUD_ACCESS_KEY_SECRET"}
	agentRunToken   = []string{"AGENTRUN_SECURITY_TOKEN", "ALIBABA_CLOUD_SECURITY_TOKEN"}
)

// agentRunIdle is the SDK's default, in seconds. It ends the sandbox of a Bridle that was killed.
const agentRunIdle = 600

func (r *Rental) fromAgentRun(ctx context.Context) error {
	account, region := variable(agentRunAccount), cmp.Or(variable(agentRunRegion), "cn-hangzhou")
	open := r.address(cmp.Or(os.Getenv("AGENTRUN_DATA_ENDPOINT"), fmt.Sprintf("https://%s.agentrun-data.%s.aliyuncs.com", account, region)))
	api := service{r.client, signedEndpoint(open), func(request *http.Request) {
		// They are read for each call, since an STS token may be renewed during a run.
		agentrun.Credentials{
			AccessKeyID: variable(agentRunKeyID), AccessKeySecret: variable(agentRunSecret), SecurityToken: variable(agentRunToken),
		}.Sign(request, region, time.Now())
	}}

	var created struct{ Data struct{ SandboxID string } }
	if err := api.create(ctx, "/sandboxes", map[string]any{"templateName": r.config.Template, "sandboxIdleTimeoutSeconds": agentRunIdle}, &created); err != nil {
		return err
	}
	if created.Data.SandboxID == "" {
		return errNoSandbox
	}
	path := "/sandboxes/" + url.PathEscape(created.Data.SandboxID)
	socket := func(base, name string) string {
		return strings.Replace(base, "http", "ws", 1) + path + "/ws/" + name + "?tenantId=" + url.QueryEscape(account)
	}
	r.release = func(ctx context.Context) error { return api.remove(ctx, http.MethodDelete, path, nil) }
	r.liveView = func(context.Context, *cdp.Session) string { return socket(open, "liveview") }

	if err := poll(ctx, func() error {
		var health struct{ Status string }
		err := api.call(ctx, http.MethodGet, path+"/health", nil, &health)
		if err == nil && health.Status != "ok" {
			err = fmt.Errorf("its health is %.40q", health.Status)
		}
		return err
	}); err != nil {
		return err
	}
	handshake, err := http.NewRequestWithContext(ctx, http.MethodGet, socket(api.base, "automation"), nil)
	if err != nil {
		return err
	}
	api.authorize(handshake)
	return r.connect(ctx, handshake.URL.String(), handshake.Header)
}

// signedEndpoint is the twin of AgentRun's endpoint that takes signed requests.
func signedEndpoint(open string) string {
	if strings.Contains(open, "-ram.") {
		return open
	}
	return strings.Replace(open, ".agentrun-data.", "-ram.agentrun-data.", 1)
}
