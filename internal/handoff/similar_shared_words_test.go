package handoff

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"handoffd/internal/testkit/property"
)

// The pairs in this file are model-labelled.

func TestNeedsThatShareAWordAreNotRuledOut(t *testing.T) {
	for name, pair := range map[string][2]string{
		"rewording": {
			"Stripe webhooks are rejected with a signature mismatch since Tuesday",
			"We can't verify incoming payment events: the webhook handler says 400",
		},
		"neighbour":      {"PUT /carts answers 409 under load", "PUT /wishlists answers 409 under load"},
		"translation":    {"Chez Mondial Relay, l'étiquette est vide", "Mondial Relay gives a blank label"},
		"accents":        {"La RÉSERVATION disparaît", "Plus aucune reservation ne passe"},
		"number":         {"The gateway says 502", "Erreur HTTP502 au paiement"},
		"path":           {"GET /v3/parcels/{id} hangs", "Looking up one parcel never finishes"},
		"snake case":     {"Login ends in invalid_grant", "The grant is refused"},
		"camel case":     {"KMS throws AccessDeniedException", "Decrypting is denied"},
		"case of a name": {"GitHub drops us", "github is unreachable"},
		"plural":         {"Our keys vanish", "A key went missing"},
		"y and ies":      {"It retries for ever", "No retry limit"},
		"doubled letter": {"Logging stopped", "The log is empty"},
		"French verb":    {"Impossible de payer", "Nous avons payé deux fois"},
		"Chinese":        {"刷新令牌后订单接口报错", "无法读取订单"},
		"Japanese":       {"請求書の出力に失敗します", "請求書がダウンロードできない"},
		"Korean":         {"토큰이 만료됩니다", "토큰을 갱신할 수 없음"},
		"Thai":           {"ชำระเงินไม่ได้", "ระบบชำระเงินล่ม"},
		"Russian":        {"Истекает срок ключа", "Не подходят ключи"},
		"no text":        {"", "Fonts look wrong"},
		"no real words":  {"It is not as it was, at all", "Fonts look wrong"},
	} {
		if Analyse(pair[0]).Unrelated(Analyse(pair[1])) {
			t.Errorf("%s: %q is ruled out", name, pair)
		}
	}
}

func TestNeedsThatShareOnlyFunctionWordsAreRuledOut(t *testing.T) {
	for _, pair := range [][2]string{
		{"The scanner doesn't start after a reboot", "The invoice doesn't add up after a refund"},
		{"L'imprimante n'est pas dans la liste", "L'horloge n'est pas à l'heure dans le conteneur"},
		{"Checkout gives 401", "Thumbnails: 404"},
		{"請求書の出力に失敗します", "画像の表示が崩れます"},
		{"订单接口报错", "图片无法显示"},
	} {
		if !Analyse(pair[0]).Unrelated(Analyse(pair[1])) {
			t.Errorf("%q is not ruled out", pair)
		}
	}
}

func TestScoreIsSymmetricAndBounded(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		first := rapid.String().Draw(t, "first")
		a := Analyse(first)
		b := Analyse(rapid.String().Draw(t, "second"))
		if a.Unrelated(a) || a.Unrelated(Analyse(first+" . gateway")) {
			t.Fatal("a text is unrelated to one that contains it")
		}
		score := a.Score(b)
		if score != b.Score(a) || score < 0 || score > 1 {
			t.Fatalf("asymmetric or out of range: %v", score)
		}
	})
}

func TestScoreRanksRelatedNeeds(t *testing.T) {
	a := Analyse("GET /carts returns 500 when the coupon has expired")
	near := a.Score(Analyse("GET /carts is slow with a coupon"))
	far := a.Score(Analyse("The licence expired"))
	none := a.Score(Analyse("Fonts look wrong"))
	if near <= far || far <= none || none != 0 {
		t.Errorf("scores %v, %v, %v are not in falling order down to 0", near, far, none)
	}
}

func TestKeywordsAreTheNumbersAndThenTheLongestWords(t *testing.T) {
	got := Analyse("GET /carts gives 500 when the Crédits are gone, 500").Keywords(3)
	if want := []string{"500", "credits", "carts"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
