package mask

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
)

var labels = []string{
	"密码", "数据库密码", "密碼", "API密钥", "访问令牌", "パスワード", "APIキー", "비밀번호", "API 키", "пароль", "токен", "API-ключ",
	"ключ API", "contraseña", "contrasena", "clave de API", "senha", "palavra-passe", "mot de passe", "clé d’API",
	"Kennwort", "Datenbankpasswort", "API-Schlüssel", "chiave API", "wachtwoord", "hasło", "şifre", "parola",
	"API anahtarı", "كلمة المرور", "كلمة السر", "पासवर्ड", "mật khẩu", "kata sandi",
}

func TestLabelsCountInAnyLanguageAndCase(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	layouts := []string{"§: ⟦{a12}7⟧", "1. §：⟦{w6}42⟧，ok", "§=⟦{w9}⟧", `{"§": "⟦{w9}⟧"}`, "DB_§ = '⟦{w9}⟧'", "§ ⟦{a32}⟧"}
	for _, label := range labels {
		spellings := []string{label, strings.ToUpper(label), strings.ToUpperSpecial(unicode.TurkishCase, label)}
		for _, spelling := range spellings {
			for _, layout := range layouts {
				in, want := fill(rng, strings.Replace(layout, "§", spelling, 1))
				if got := new(Masker).Text(in); got != want {
					t.Errorf("Text(%q)\n got %q\nwant %q", in, got, want)
				}
			}
			if got := new(Masker).Field(spelling, "two words"); got != hidden {
				t.Errorf("Field(%q) = %q", spelling, got)
			}
		}
	}
}

var translatedLeaks = []string{
	"数据库密码是⟦{w6}42⟧但是登录失败",
	"我把密码改成了新的，密码设置为 ⟦{a10}7⟧。",
	"密码（测试）：⟦{w6}42⟧，用密码⟦{w6}43⟧也不行，token是⟦{a32}⟧",
	"パスワードは⟦{w6}42⟧です。パスワード「⟦{w6}43⟧」も同じ",
	"비밀번호는 ⟦{w6}42⟧입니다",
	"Пароль от базы: ⟦{w6}42⟧, вход с паролем ⟦{w6}43⟧ не работает",
	"la contraseña es ⟦{w6}42⟧, a senha é ⟦{w6}43⟧, das Kennwort lautet ⟦{w6}44⟧",
	"POST /login?contrase%C3%B1a=⟦{w9}⟧ and /in?%E5%AF%86%E7%A0%81=⟦{w9}⟧",
	"DB_SENHA: ⟦{w9}⟧\nclave: ⟦{a32}⟧",
	"veritabanı şifresi: ⟦{w6}42⟧ ve <Kennwort>⟦{w9}⟧</Kennwort>",
}

var translatedTalk = []string{
	"密码错误，请重新输入。密码：至少8个字符\n密码是用SHA256加密的，密码：使用PBKDF2算法\n密码重置在Chrome120上失败，令牌有效期为604800秒",
	"パスワードを忘れた場合はWindows11で再設定します。パスワード：必須",
	"비밀번호가 올바르지 않습니다. 비밀번호: 필수 항목",
	"Пароль: неверный\nПароль не подходит после версии 2.14.0, токен истёк",
	"Contraseña: obligatoria\nLa contraseña es incorrecta y la clave primaria es 1234567",
	"Senha: inválida\nA senha é obrigatória; ele desenha: casa123",
	"KENNWORT: FALSCH\nPasswort: ungültig\nDas Kennwort ist abgelaufen. Wir nutzen --api-key statt der Variable",
	"Password: errata\nWachtwoord: verplicht\nHasło: nieprawidłowe\nŞifre: hatalı\nKata sandi: salah",
	"كلمة المرور: غير صحيحة\nपासवर्ड: गलत है\nMật khẩu: không đúng, xuất khẩu: 20240915",
	`{"password":["Das Feld Passwort ist erforderlich."],"token":["令牌不能为空"],"密码":"不能为空"}`,
}

func TestSentencesInOtherLanguagesLoseOnlyTheirSecrets(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, template := range slices.Concat(translatedLeaks, translatedTalk) {
		wantMasked(t, rng, template)
	}
}
