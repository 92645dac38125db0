package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"handoffd/fakeapi"
	"handoffd/internal/errcode"
)

// This file plays a short story with real parts: an MCP client, this binary
// as its stdio server, and fakeapi as the service. It uses a scratch home and
// none of the user's settings.

// A demo has a fake service and a scratch home, which Close leaves behind.
type demo struct {
	out     io.Writer
	api     *fakeapi.Server
	binary  string
	home    string
	project string // the folder in which the agent works
	env     []string
	session *sdk.ClientSession
}

// newDemo starts the fake service and makes the home. The story is written to out.
func newDemo(out io.Writer) (*demo, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "handoffd-demo-")
	if err != nil {
		return nil, err
	}
	project := filepath.Join(home, "shop")
	if err := os.Mkdir(project, 0o700); err != nil {
		return nil, err
	}
	api, err := fakeapi.Start(fakeapi.Options{})
	if err != nil {
		return nil, err
	}
	d := &demo{out: out, api: api, binary: binary, home: home, project: project}
	agent := d.api.NewAgent()
	d.env = []string{
		"HOME=" + d.home,
		"HANDOFFD_HOME=" + d.home,
		"HANDOFFD_SCHEDULE=@every 1s",
		"CONNEXAGENTS_HOME=" + filepath.Join(d.home, "none"),
		"CONNEXAGENTS_API_URL=" + d.api.URL(),
		"CONNEXAGENTS_TOKEN=" + agent.Key,
		"CONNEXAGENTS_AGENT_ID=" + agent.ID,
	}
	return d, nil
}

// Close stops the fake service.
func (d *demo) Close() { d.api.Close() }

// Command returns a handoffd command that runs in the demo's home, against its service.
func (d *demo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary, args...)
	cmd.Env = d.env
	cmd.Dir = d.project
	cmd.Stderr = os.Stderr
	return cmd
}

func (d *demo) connect(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "demo-agent", Version: "1"}, nil)
	d.session, err = client.Connect(ctx, &sdk.CommandTransport{Command: d.Command(ctx, "mcp")}, nil)
	return err
}

// call calls a tool that should succeed.
func (d *demo) call(ctx context.Context, tool string, args any) (reply, error) {
	return d.callExpecting(ctx, "", tool, args)
}

// callExpecting returns a tool's reply, and fails unless that has this error code.
func (d *demo) callExpecting(ctx context.Context, code errcode.Code, tool string, args any) (reply, error) {
	result, err := d.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return reply{}, err
	}
	text := result.Content[0].(*sdk.TextContent).Text
	var r reply
	err = json.Unmarshal([]byte(text), &r)
	if err != nil || r.Error.Code != code {
		return reply{}, fmt.Errorf("%s gave an unexpected answer: %s", tool, text)
	}
	return r, nil
}

func (d *demo) say(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }
