package rig

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

const enter = "\r"

// startAtTerminal starts cmd in a pseudo-console. Once cmd has ended, drain completes the screen.
func startAtTerminal(tb testing.TB, cmd *exec.Cmd, screen io.Writer) (keyboard io.Writer, drain func()) {
	tb.Helper()
	typed, keys, err := os.Pipe()
	check(tb, err)
	defer typed.Close()
	display, drawn, err := os.Pipe()
	check(tb, err)
	defer drawn.Close()

	var console windows.Handle
	size := windows.Coord{X: 1000, Y: 200} // so that the console breaks no line
	check(tb, windows.CreatePseudoConsole(size, windows.Handle(typed.Fd()), windows.Handle(drawn.Fd()), 0, &console))
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(screen, display)
		close(copied)
	}()
	cmd.Process = startInConsole(tb, cmd, console)
	return keys, func() {
		windows.ClosePseudoConsole(console)
		<-copied
		_ = keys.Close()
		_ = display.Close()
	}
}

// startInConsole stands in for cmd.Start, which cannot name a pseudo-console.
func startInConsole(tb testing.TB, cmd *exec.Cmd, console windows.Handle) *os.Process {
	tb.Helper()
	attributes, err := windows.NewProcThreadAttributeList(2)
	check(tb, err)
	defer attributes.Delete()
	value := *(*unsafe.Pointer)(unsafe.Pointer(&console)) // this attribute is the handle itself, not its address
	check(tb, attributes.Update(windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, value, unsafe.Sizeof(console)))

	streams := [2]windows.Handle{consoleStream(tb, "Input"), consoleStream(tb, "Output")}
	inherited := unsafe.Pointer(&streams)
	check(tb, attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited, unsafe.Sizeof(streams)))

	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.StdInput = streams[0]
	startup.StdOutput = streams[1]
	startup.StdErr = streams[1]
	env := utf16.Encode([]rune(strings.Join(cmd.Environ(), "\x00") + "\x00\x00"))
	var started windows.ProcessInformation
	check(tb, windows.CreateProcess(
		windows.StringToUTF16Ptr(cmd.Path),
		windows.StringToUTF16Ptr(windows.ComposeCommandLine(cmd.Args)),
		nil, nil, true,
		windows.EXTENDED_STARTUPINFO_PRESENT|windows.CREATE_UNICODE_ENVIRONMENT,
		&env[0],
		windows.StringToUTF16Ptr(cmd.Dir),
		&startup.StartupInfo,
		&started,
	))
	process, err := os.FindProcess(int(started.ProcessId))
	check(tb, err)
	check(tb, windows.CloseHandle(started.Thread))
	check(tb, windows.CloseHandle(started.Process))
	return process
}

// consoleStream returns a handle that, in each process that inherits it, means that process's own console.
// Wine gives a process in a pseudo-console no streams by itself.
func consoleStream(tb testing.TB, name string) (stream windows.Handle) {
	tb.Helper()
	path, err := windows.NewNTUnicodeString(`\Device\ConDrv\` + name)
	check(tb, err)
	object := windows.OBJECT_ATTRIBUTES{ObjectName: path, Attributes: windows.OBJ_INHERIT}
	object.Length = uint32(unsafe.Sizeof(object))
	check(tb, windows.NtCreateFile(
		&stream,
		windows.FILE_GENERIC_READ|windows.FILE_GENERIC_WRITE,
		&object,
		new(windows.IO_STATUS_BLOCK),
		nil, 0,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		windows.FILE_CREATE,
		windows.FILE_SYNCHRONOUS_IO_NONALERT,
		0, 0,
	))
	tb.Cleanup(func() { _ = windows.CloseHandle(stream) })
	return stream
}

// drawing matches a carriage return or a control sequence, even one that has only partly arrived.
var drawing = regexp.MustCompile(`\r|\x1b\[?[0-9;?]*([A-Za-z]|$)`)

// plainScreen returns the text that a console has drawn. It moves the cursor in place of writing some spaces.
func plainScreen(screen string) string {
	return drawing.ReplaceAllStringFunc(screen, func(sequence string) string {
		columns, isMove := strings.CutSuffix(sequence, "C")
		if !isMove {
			return ""
		}
		n, _ := strconv.Atoi(strings.TrimPrefix(columns, "\x1b[")) // no number means one
		return strings.Repeat(" ", max(n, 1))
	})
}
