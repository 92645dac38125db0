package logbook

import (
	"fmt"
	"strings"
	"testing"

	"handoffd/store"
)

func TestAnExportedLineEndsWithTheStoredDetail(t *testing.T) {
	for _, c := range []struct{ stored, ending string }{
		{stored: `{"b":"<é>","a":1.50}`, ending: `","detail":{"b":"<é>","a":1.50}}`},
		{stored: "{\"a\":\"\u009b\"}", ending: `"detail_text":"{\"a\":\"\u009b\"}","detail":{"a":"\u009b"}}`},
		{stored: "{\"a\":\n1}", ending: `"detail_text":"{\"a\":\n1}","detail":null}`},
		{stored: `not JSON`, ending: `"detail_text":"not JSON","detail":null}`},
	} {
		db := damagedLog(t, fmt.Sprintf("UPDATE audit_events SET detail = '%s' WHERE seq = 3", c.stored))
		var out strings.Builder
		count, err := Export(t.Context(), db, &out, store.EventFilter{After: 2, Before: 4}, JSONLines)
		if err != nil {
			t.Fatal(err)
		}
		if count != 1 || !strings.HasSuffix(out.String(), c.ending+"\n") {
			t.Errorf("%q gave %d events: %s", c.stored, count, &out)
		}
	}
}
