package page

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// applyToBrowser makes the settings that hold for all tabs.
func (b *Browser) applyToBrowser(ctx context.Context) error {
	root, s := b.conn.Browser(), &b.options.Settings
	granted := slices.Clone(s.Permissions)
	if s.Geolocation != nil {
		granted = append(granted, "geolocation")
	}
	for _, name := range granted {
		permission := browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: name}, Setting: "granted", BrowserContextID: b.options.Context}
		if _, err := cdp.Call(ctx, root, browser.SetPermission, permission); err != nil {
			return fmt.Errorf("grant %s: %w", name, err)
		}
	}
	return b.intercept(ctx, nil)
}

// applyTo sends the settings to one target, and returns a check on each.
func (s Settings) applyTo(target *cdp.Session, kind string) (checks []func(context.Context) error) {
	check := func(pending cdp.Pending[cdp.Empty]) {
		checks = append(checks, func(ctx context.Context) error { _, err := pending.Wait(ctx); return err })
	}
	if s.Offline || s.Latency > 0 {
		latency := float64(s.Latency.Milliseconds())
		cdp.Send(target, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
			MatchedNetworkConditions: []*network.Conditions{{Latency: latency, DownloadThroughput: -1, UploadThroughput: -1, Offline: s.Offline}},
		})
		check(cdp.Send(target, network.OverrideNetworkState, network.OverrideNetworkStateParams{Offline: s.Offline, Latency: latency, DownloadThroughput: -1, UploadThroughput: -1}))
	}
	if s.UserAgent != "" || s.Locale != "" { // an empty user agent stays the browser's own, and so keeps its client hints
		languages := s.Locale
		if base, _, regional := strings.Cut(s.Locale, "-"); regional {
			languages += "," + base
		}
		check(cdp.Send(target, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: s.UserAgent, AcceptLanguage: languages}))
	}
	if kind != "page" && kind != "iframe" {
		return checks
	}
	if s.Locale != "" {
		check(cdp.Send(target, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: s.Locale}))
	}
	if s.TimeZone != "" {
		check(cdp.Send(target, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: s.TimeZone}))
	}
	if s.CPUSlowdown > 1 {
		check(cdp.Send(target, emulation.SetCPUThrottlingRate, emulation.SetCPUThrottlingRateParams{Rate: s.CPUSlowdown}))
	}
	if g := s.Geolocation; g != nil {
		check(cdp.Send(target, emulation.SetGeolocationOverride, emulation.SetGeolocationOverrideParams{Latitude: &g.Latitude, Longitude: &g.Longitude, Accuracy: new(10.0)}))
	}
	if kind == "page" {
		mobile := s.device().userAgent != ""
		cdp.Send(target, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		cdp.Send(target, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: int64(s.Width), Height: int64(s.Height), DeviceScaleFactor: 1, Mobile: mobile})
		if mobile {
			check(cdp.Send(target, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: true, MaxTouchPoints: 5}))
		}
	}
	return checks
}
