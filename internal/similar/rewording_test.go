package similar

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLabelledPairs(t *testing.T) {
	data, err := os.ReadFile("testdata/pairs.txt")
	if err != nil {
		t.Fatal(err)
	}
	var open string
	for line := range strings.Lines(string(data)) {
		switch line = strings.TrimSpace(line); line[0] {
		case '#':
		case '=', '!':
			a, b, want := Analyse(open), Analyse(line[2:]), line[0] == '='
			if a.Rewords(b) != want || b.Rewords(a) != want {
				t.Errorf("Rewords(%q, %q) is not %v", open, line[2:], want)
			}
			if want && Signature(open) != Signature(line[2:]) {
				t.Errorf("%q and %q have different signatures", open, line[2:])
			}
		default:
			open = line
		}
	}
}

func TestComparisonIsReflexiveAndSymmetric(t *testing.T) {
	vocabulary := strings.Fields("GET /a /b 401 1 2 proxy gateway rejects not cannot fails works to from after but by , request code ne pas")
	summary := rapid.OneOf(rapid.SliceOfN(rapid.SampledFrom(vocabulary), 0, 8), rapid.SliceOfN(rapid.String(), 0, 3))
	rapid.Check(t, func(t *rapid.T) {
		first := summary.Draw(t, "first")
		second := rapid.OneOf(rapid.Permutation(first), summary).Draw(t, "second")
		a, b := Analyse(strings.Join(first, " ")), Analyse(strings.Join(second, " "))
		if !a.Rewords(a) || a.Score(a) != 1 {
			t.Fatal("a text differs from itself")
		}
		if score := a.Score(b); a.Rewords(b) != b.Rewords(a) || score != b.Score(a) || score < 0 || score > 1 {
			t.Fatalf("asymmetric or out of range: score %v", score)
		}
	})
}

func TestScoreRanksRelatedNeeds(t *testing.T) {
	a := Analyse("GET /carts returns 500 when the coupon has expired")
	near, far := a.Score(Analyse("GET /carts is slow with a coupon")), a.Score(Analyse("The licence expired"))
	if none := a.Score(Analyse("Fonts look wrong")); near <= far || far <= none || none != 0 {
		t.Errorf("scores %v, %v, %v are not in falling order down to 0", near, far, none)
	}
}

func TestKeywords(t *testing.T) {
	for summary, want := range map[string][]string{
		"GET /carts returns 500 when the Crédits are missing": {"carts", "500", "credits"},
		"It does not work": {"it", "does", "not"},
		"":                 nil,
	} {
		if got := Analyse(summary).Keywords(3); !slices.Equal(got, want) {
			t.Errorf("Keywords(%q) = %q, want %q", summary, got, want)
		}
	}
}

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
	rapid.Check(t, func(t *rapid.T) {
		if once := Fold(rapid.String().Draw(t, "text")); Fold(once) != once {
			t.Fatalf("%+q folds again to %+q", once, Fold(once))
		}
	})
}

func BenchmarkAnalyse(b *testing.B) {
	for b.Loop() {
		Analyse("POST /payments returns 502 after the gateway certificate is rotated")
	}
}
