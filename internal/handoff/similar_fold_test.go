package handoff

import (
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
)

func TestFold(t *testing.T) {
	for in, want := range map[string]string{
		"Plain ASCII":             "plain ascii",
		"Élève E\u0301le\u0300ve": "eleve eleve",
		"Œuvre ﬁn Straße":         "oeuvre fin strasse",
		"Søren Łódź İzmir":        "soren lodz izmir",
		"l’accès ＡＰＩ":             "l'acces api",
		"API接口error":              "api 接 口 error",
		"データ ﾃﾞｰﾀ":                "デ ー タ デ ー タ",
		"ไทย":                     "ไ ท ย",
		"한국어":                     "한국어",
	} {
		if got := Fold(in); got != want {
			t.Errorf("Fold(%q) = %q, want %q", in, got, want)
		}
	}
	property.Check(t, func(t *rapid.T) {
		if once := Fold(rapid.String().Draw(t, "text")); Fold(once) != once {
			t.Fatalf("%+q folds again to %+q", once, Fold(once))
		}
	})
}
