//go:build unix

package poller

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// Capture runs cmd and returns its output, with cmd.Run's error. The output goes
// through a pipe, because a script's "> /dev/stderr" would empty a file on Linux.
func Capture(cmd *exec.Cmd) (Output, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return Output{}, fmt.Errorf("making a pipe for its output: %w", err)
	}
	defer reader.Close()
	defer writer.Close()

	// A job that cmd leaves running keeps the pipe open, so a mark says where cmd's own output ends.
	endMark := []byte(rand.Text())
	captured := make(chan Output)
	go func() { captured <- readUntil(reader, endMark) }()

	cmd.Stdout = writer
	cmd.Stderr = writer
	err = cmd.Run()
	_, _ = writer.Write(endMark) // it cannot fail while reader is open
	output := <-captured
	discardRest(reader)
	return output, err
}

// readUntil returns the end of what comes before mark.
func readUntil(r io.Reader, mark []byte) Output {
	var text []byte
	chunk := make([]byte, keptOutput)
	for {
		n, err := r.Read(chunk)
		before, _, found := bytes.Cut(append(text, chunk[:n]...), mark)
		text = before[max(0, len(before)-keptOutput):]
		if found || err != nil {
			return Output{text: text}
		}
	}
}

// discardRest gives the pipe a reader that outlives this process and ends with the last writer.
// Without one, a job that was left running would die when it next printed.
func discardRest(pipe *os.File) {
	cat := exec.Command("cat")
	cat.Stdin = pipe
	cat.Env = []string{}
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cat.Start(); err != nil {
		return // the command itself has run, and its result stands
	}
	go func() { _ = cat.Wait() }()
}
