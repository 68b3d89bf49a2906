package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// An mcpClient calls the tools of a server over standard input and output.
type mcpClient struct {
	dialogue
	transcript
	lastID  int
	inCalls time.Duration
}

type toolCall struct {
	Name      string `json:"name"`
	Arguments object `json:"arguments"`
}

func (d *mcpClient) timeInCalls() time.Duration { return d.inCalls }

// connect starts the server, and returns its instructions and tools as a model is given them.
func (d *mcpClient) connect(ctx context.Context) (string, error) {
	err := d.launch()
	if err != nil {
		return "", err
	}
	hello := object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "bench", "version": "1"}}
	var server struct{ Instructions string }
	if err := d.request(ctx, "initialize", hello, &server); err != nil {
		return "", err
	}
	if err := d.requests.Encode(object{"jsonrpc": "2.0", "method": "notifications/initialized"}); err != nil {
		return "", err
	}
	var list struct {
		Tools []struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Schema      object `json:"inputSchema"`
		}
	}
	if err := d.request(ctx, "tools/list", object{}, &list); err != nil {
		return "", err
	}
	for _, tool := range list.Tools {
		delete(tool.Schema, "$schema")
	}
	tools, err := json.Marshal(list.Tools)
	return server.Instructions + string(tools), err
}

// turn makes the calls of one reply. The last one's result is the observation.
func (d *mcpClient) turn(ctx context.Context, calls ...toolCall) (result string, err error) {
	var said strings.Builder
	for _, call := range calls {
		said.WriteString(result)
		if err := json.NewEncoder(&said).Encode(call); err != nil {
			return "", err
		}
		if result, err = d.call(ctx, call); err != nil {
			return "", err
		}
	}
	d.add(said.String(), result)
	return result, nil
}

func (d *mcpClient) call(ctx context.Context, call toolCall) (string, error) {
	var result struct {
		Content []struct{ Text string }
		IsError bool
	}
	defer func(start time.Time) { d.inCalls += time.Since(start) }(time.Now())
	if err := d.request(ctx, "tools/call", call, &result); err != nil {
		return "", err
	}
	var text strings.Builder
	for _, part := range result.Content {
		text.WriteString(part.Text)
	}
	switch {
	case !result.IsError:
		return text.String(), nil
	case call.Name == snapshotCall.Name && strings.Contains(text.String(), "TimeoutError"):
		return "", fmt.Errorf("%w: %s", context.DeadlineExceeded, &text) // Its own time limit came first.
	}
	return "", fmt.Errorf("%s: %s", call.Name, &text)
}

func (d *mcpClient) request(ctx context.Context, method string, params, result any) error {
	defer context.AfterFunc(ctx, d.stop)()
	d.lastID++
	err := d.requests.Encode(object{"jsonrpc": "2.0", "id": d.lastID, "method": method, "params": params})
	for err == nil {
		reply := struct {
			ID     int
			Result any
			Error  *struct{ Message string }
		}{Result: result}
		switch err = d.replies.Decode(&reply); {
		case err != nil || reply.ID != d.lastID: // It also sends notifications.
		case reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error.Message)
		default:
			return nil
		}
	}
	d.stop()
	return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w; %w", method, err, d.failure()))
}
