package screen_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"handoffd/internal/screen"
)

func TestTextStaysText(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+cmd": "'+cmd", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", " \n=1": "' \n=1", "\tx": "'\tx",
		"＝1": "'＝1", "\ufeff=1": "'\ufeff=1", "\r=1": `\u000d=1`, "a\x1b[2J\u009b\u202e": `a\u001b[2J\u009b\u202e`, "\x9b": "\ufffd",
		"-1.5": "-1.5", "": "", "a=b": "a=b", "é, \"so\"\r\nnext": "é, \"so\"\nnext",
	} {
		var out strings.Builder
		w := screen.NewSheet(&out)
		w.Row("first", cell)
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		if row, err := csv.NewReader(strings.NewReader(out.String())).Read(); err != nil || row[1] != want {
			t.Errorf("%q came back as %q (%v), want %q", cell, row, err, want)
		}
	}
}
