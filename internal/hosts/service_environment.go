package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type variable struct{ name, value string }

var (
	proxyVariables       = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"}
)

// inherited returns what the daemon needs of the present environment: where
// identity files are, PATH for the on_event command, and how to reach the service.
func inherited() []variable {
	var env []variable
	for _, name := range slices.Concat([]string{"CONNEXAGENTS_HOME", "PATH"}, proxyVariables, certificateVariables) {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			continue
		}
		if slices.Contains(certificateVariables, name) {
			value = absolutePaths(value) // the daemon starts in another folder
		}
		env = append(env, variable{name: name, value: value})
	}
	return env
}

func absolutePaths(list string) string {
	paths := filepath.SplitList(list)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && path != "" {
			paths[i] = absolute
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// withoutPasswords does not parse a proxy's URL, which may lack its scheme or hold an unescaped password.
func withoutPasswords(env []variable) []variable {
	userInfo := regexp.MustCompile(`(?s)^(\w+://)?.*@`)
	shown := slices.Clone(env)
	for i, v := range shown {
		if slices.Contains(proxyVariables, v.name) {
			shown[i].value = userInfo.ReplaceAllString(v.value, "${1}***@")
		}
	}
	return shown
}
