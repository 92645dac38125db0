package poller

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

func killAsGroup(*exec.Cmd) {}

// Capture runs cmd and returns its output, with cmd.Run's error. The output goes to a
// file, because a job that cmd leaves running would fail on printing to a pipe that nothing reads.
func Capture(cmd *exec.Cmd) (Output, error) {
	file, err := os.CreateTemp("", "handoffd-output-")
	if err != nil {
		return Output{}, fmt.Errorf("making a file for its output: %w", err)
	}
	defer os.Remove(file.Name()) // Windows removes only a file that is closed
	defer file.Close()

	cmd.Stdout = file
	cmd.Stderr = file
	err = cmd.Run()
	return readEnd(file), err
}

// readEnd returns as much of the end of file as can be read.
func readEnd(file *os.File) Output {
	info, err := file.Stat()
	if err != nil {
		return Output{}
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-keptOutput), keptOutput))
	return Output{text: text}
}
