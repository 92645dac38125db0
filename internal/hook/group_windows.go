package hook

import "os/exec"

func killAsGroup(*exec.Cmd) {}
