package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"
)

var cpuModel = regexp.MustCompile(`model name\s*: (.*)`)

// describe says what is being measured, and on what.
func (k *kit) describe(ctx context.Context) (string, error) {
	browser, noBrowser := output(exec.CommandContext(ctx, k.browser, "--version"))
	manifest, noManifest := peerFiles.ReadFile("peers/package.json")
	requirement, noRequirement := peerFiles.ReadFile("peers/requirements.txt")
	var npm struct{ Dependencies map[string]string }
	if err := errors.Join(noBrowser, noManifest, noRequirement, json.Unmarshal(manifest, &npm)); err != nil {
		return "", err
	}
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its model.
	if match := cpuModel.FindSubmatch(info); match != nil {
		cpu = string(match[1])
	}
	return fmt.Sprintf("%s, on %d cores of %s, with %s.\nPeers: agent-browser %s, Playwright MCP %s, %s, Stagehand %s, Playwright %s.",
		time.Now().Format(time.DateOnly), runtime.NumCPU(), cpu, browser,
		npm.Dependencies["agent-browser"], npm.Dependencies["@playwright/mcp"],
		strings.Replace(strings.Fields(string(requirement))[0], "==", " ", 1),
		npm.Dependencies["@browserbasehq/stagehand"], npm.Dependencies["playwright-core"]), nil
}
