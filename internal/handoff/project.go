package handoff

import (
	"path"
	"strings"

	"handoffd/internal/null"
)

// InProject reports whether a handoff's project is the wanted one. Each may be a name or a path, in any letter
// case and with either kind of slash. A name stands for every path that ends in it, and a path for the folders
// within it. An empty one matches nothing.
func InProject(project null.Text, wanted string) bool {
	have := cleanProject(string(project))
	want := cleanProject(wanted)
	if have == "" || want == "" {
		return false
	}
	if !IsProjectPath(have) || !IsProjectPath(want) {
		return path.Base(have) == path.Base(want)
	}
	return have == want || strings.HasPrefix(have, want+"/")
}

// InOtherProject reports whether h is known to belong elsewhere than where a caller works.
// A handoff with no project is every caller's, and a caller with none works on all.
func (h *Handoff) InOtherProject(callerProject string) bool {
	return h.Project != "" && callerProject != "" && !InProject(h.Project, callerProject)
}

// ProjectName is what a project is called: the last part of its path, in lower case.
func ProjectName(project null.Text) null.Text {
	clean := cleanProject(string(project))
	if clean == "" {
		return ""
	}
	return null.Text(path.Base(clean))
}

// IsProjectPath reports whether a project is given as a path, and not as a name.
func IsProjectPath(project string) bool { return strings.Contains(cleanProject(project), "/") }

func cleanProject(project string) string {
	project = strings.TrimSpace(project)
	if project == "" {
		return ""
	}
	return path.Clean(strings.ToLower(strings.ReplaceAll(project, `\`, "/")))
}
