package hook

import (
	"os"
	"os/exec"
)

func killAsGroup(*exec.Cmd) {}

func writeAtEnd(*os.File) {}
