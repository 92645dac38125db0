package mask

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
)

// leaks are templates for fill.
var leaks = []string{
	"we sent ⟦cxa_{h64}⟧, ⟦CXO_{a32}⟧ and ⟦knd_{a32}⟧.",
	"Authorization: Bearer ⟦{a40}⟧\r\nAccept: */*",
	"PROXY-AUTHORIZATION: NTLM ⟦{b40}==⟧ is refused",
	"authorization: ⟦{a32}⟧ has no scheme",
	`Authorization: Digest ⟦username="bob", response="{h32}"⟧ fails`,
	"Authorization: AWS4-HMAC-SHA256 ⟦Credential={A20}/x, SignedHeaders=host;date, Signature={h64}⟧ fails",
	`{"Authorization": "Token ⟦{h40}⟧", "page": 2}`,
	`{"Authorization":["Bearer ⟦{a30}⟧"]}`,
	"map[Authorization:[Bearer ⟦{a30}⟧]]",
	"we pass bearer ⟦{a30}⟧ or Basic ⟦{b28}⟧ each time",
	"curl -H 'X-Api-Key: ⟦{w12}⟧' -H \"X-Auth-Token:⟦{h32}⟧\" localhost",
	"Cookie: sid=⟦{a24}⟧; csrf=⟦{h16}⟧ is dropped",
	"Set-Cookie: sid=⟦{a24}⟧; Path=/; Max-Age=60; HttpOnly",
	"curl -b 'sid=⟦{a24}⟧' localhost",
	"redis://:⟦{a16}⟧@cache:6379/0 and amqp://bob:⟦p@Q{a8}/x#y⟧@mq/vhost",
	"smtp://bob@example.test:⟦{w10}⟧@mail.example.test",
	"git clone https://⟦{h40}⟧@example.test/a.git",
	`"postgres:\/\/app:⟦{a12}⟧@db\/shop"`,
	"app:⟦{w10}⟧@tcp(db:3306)/shop",
	"/v1/items?page=2&access_token=⟦{a30}⟧&sort=asc#top",
	"/map?key=⟦{a39}⟧&z=3 /cb?code=⟦{a30}⟧&state=x",
	"/o?X-Amz-Expires=60&X-Amz-Signature=⟦{h64}⟧ and ?sv=2024&sig=⟦{a30}%2B{a9}%3D⟧",
	"next=%2Fa%3Fapi_key%3D⟦{a30}⟧ fails",
	`{"password":"⟦{w5} {w5} \"{w5}⟧","user":"bob"}`,
	`"{\"clientSecret\": \"⟦{a20}⟧\", \"n\": 1}"`,
	`"line one\npassword=⟦{w9}⟧\nline three\n⟦ghp_{a36}⟧"`,
	`{'api_key': '⟦{a20}⟧'} and :secret => "⟦{w8}⟧"`,
	`{"password": "⟦{a20}⟧`,
	`{"name":"DB_PASSWORD","value":"⟦{w12}⟧"}`,
	"- name: API_TOKEN\n  value: ⟦{a20}⟧\n",
	"db:\r\n  password: ⟦{w10}⟧\r\n  port: 5432",
	"db:\n  passphrase: ⟦{w5} {w6} {w4}⟧\n  port: 5432",
	"secret: |\n  ⟦{b40}⟧\nnext: 1",
	"<password>⟦{w10}⟧</password>",
	"export AWS_SECRET_ACCESS_KEY=⟦{b40}⟧ PGPASSWORD='⟦{w4} {w4}⟧' DB_PASS=⟦{w8}⟧ MAPS_KEY=⟦{a30}⟧ make",
	"DB_PASSWORD=⟦{a5}&;{a5}!⟧ is set",
	"Server=db;User Id=sa;Pwd=⟦{a12}⟧;Initial Catalog=shop",
	"AccountName=a;AccountKey=⟦{b86}==⟧;EndpointSuffix=example.test",
	"curl -u bob:⟦{w9}⟧ localhost; curl --user='bob:⟦{w4} {w4}⟧' x; curl -su ⟦{a32}⟧: y",
	"tool --password ⟦{w9}⟧ --api-key=⟦{a20}⟧ --token \"⟦{a20}⟧\" --verbose",
	"mysql -uroot -p⟦{a12}⟧ shop",
	"sshpass -p ⟦{w9}⟧ ssh -p 2222 host",
	"docker login -u bob -p ⟦{a12}⟧ && redis-cli -a ⟦{a12}⟧ ping",
	"-----BEGIN RSA PRIVATE" + " KEY-----\r\n⟦{b64}\r\n{b64}\r\n{b6}⟧\r\n-----END RSA PRIVATE KEY----- is refused",
	`"-----BEGIN PRIVATE` + ` KEY-----\n⟦{b64}\n{b20}⟧\n-----END PRIVATE KEY-----\n"`,
	"-----BEGIN OPENSSH PRIVATE" + " KEY-----\n⟦{b70}\n{b30}⟧ and so on",
	"the output ends: ⟦{b30}\n{b64}⟧\n-----END PRIVATE KEY-----",
	"the claim in (⟦eyJ{a30}.eyJ{a200}.{a43}⟧) is wrong",
	"⟦github_pat_{a22}_{a59}⟧ ⟦glpat-{a20}⟧ ⟦ASIA{A16}⟧ ⟦xoxb-123-456-{a24}⟧ ⟦sk_live_{a24}⟧ ⟦whsec_{a32}⟧",
	"⟦sk-{a48}⟧, ⟦sk-ant-api03-{a90}⟧, ⟦AIza{a35}⟧, ⟦npm_{a36}⟧, ⟦pypi-{a80}⟧, ⟦SG.{a22}.{a43}⟧, ⟦hf_{a34}⟧.",
	"https://hooks.slack.com/services/⟦T{A8}/B{A8}/{a24}⟧ answers 404",
	"https://hooks.example.test/services/T0123/B0123/⟦{a32}⟧ answers 404",
	"\x1b[31m⟦ghp_{a36}⟧\x1b[0m 密钥⟦ghp_{a36}⟧无效",
	"The password is ⟦{w6}2x9⟧, and it fails",
	"the password for the staging user is ⟦{w6}42⟧.",
	"my API key is ⟦{h8}-{h4}-{h4}-{h4}-{h12}⟧ and token ⟦{a32}⟧ too",
	"mot de passe\u00a0: ⟦Xk29{a6}⟧ refusé ; la clé API est « ⟦{a24}⟧ »",
	`h.set("X-Api-Key", "⟦{a32}⟧"); get(url, auth=("bob", "⟦{w9}⟧")); user[password]=⟦{w9}⟧&x=1`,
	"CREATE USER bob IDENTIFIED BY '⟦{w9}⟧';",
	"Authorization: Bearer\n  ⟦{a40}⟧",
	"**Password:** ⟦{a10}7⟧ does not work",
	`api_key: str = "⟦{a20}⟧"; const apiKey: string = "⟦{w9}⟧"; password: Optional[str] = '⟦{w9}⟧'`,
	`let token: &str = "⟦{a20}⟧"; val apiKey: String? = "⟦{a20}⟧"; const TOKEN: &'static str = "⟦{a20}⟧"`,
	`secret: str | None = "⟦{w9}⟧"; var apiKey string = "⟦{w9}⟧"; char password[] = "⟦{w9}⟧"`,
	`password: ⟦{w6}42⟧ user="bob"`,
	"\x1b[1;39m{\x1b[0m\x1b[34;1m\"password\"\x1b[0m\x1b[1;39m:\x1b[0m \x1b[0;32m\"⟦{w9}⟧\"\x1b[0m}",
	"\x1b[1mX-Api-Key\x1b(B\x1b[m: ⟦{a20}⟧",
	"\x1b[01;31m\x1b[K⟦ghp_\x1b[m\x1b[K{a20}\x1b[1m{a16}⟧ and\x1b[38;5;196m⟦ghp_{a36}⟧",
	`"\u001b[1mpassword\u001b[0m=⟦{w9}⟧"`,
	"sqlcmd -U sa -P ⟦{w9}⟧ -p; keytool -storepass ⟦{w9}⟧ -keypass ⟦{a12}⟧ -list",
	"echo ⟦{w9}⟧ | docker login -u bob --password-stdin\nprintf '%s' \"⟦{a200}⟧\" | gh auth login --with-token",
	"password (prod): ⟦{w6}42⟧\n| password | ⟦{w6}42⟧ |\n| API key | ⟦{a32}⟧ |",
	`{"tokens": ["⟦{a32}⟧", "⟦{a32}⟧"], "page": "2"}`,
	`req.SetBasicAuth("u","⟦{w9}⟧"); HTTPBasicAuth(user(), '⟦{w9}⟧')`,
	"PASSWORD=⟦E11000⟧ TOKEN=⟦refresh⟧ password=⟦mismatch⟧ PASS=⟦self.love⟧ /a?token=⟦access⟧\nX-Api-Key: ⟦ORA-01017⟧",
	`{"token": "⟦refresh⟧", "password": "⟦invalid_grant⟧"} with password: ⟦ADMIN-2024x⟧ or the password is ⟦E11000⟧`,
	`login({ password: "⟦error-prone⟧", token: "⟦E11000⟧" })`,
	`token = os.getenv("TOKEN", "⟦{a32}⟧")`,
	"GITHUB_PAT=⟦{w9}⟧ ADMIN_PW=⟦{w9}⟧ dbPw: ⟦{w6}42⟧ azure-pat: ⟦{w6}43⟧",
	"setx API_KEY ⟦{w9}⟧\nSETX /M DB_PASSWORD \"⟦{w4} {w4}⟧\"\nENV APP_SECRET ⟦{w9}⟧\nset -gx GH_PAT ⟦{w9}⟧",
	"aws configure set aws_secret_access_key ⟦{w9}⟧\nfastcgi_param API_TOKEN ⟦{w6}42⟧;\n#define WIFI_PW \"⟦{w9}⟧\"",
	"unzip -P ⟦{w9}⟧ a.zip; 7z x -p⟦{w9}⟧ a.7z; ldapsearch -x -w ⟦{w9}⟧ -b dc=test; ssh-keygen -N '⟦{w9}⟧'",
	"openssl enc -d -k ⟦{w9}⟧ -in a.enc; sometool -p ⟦Xk2p9{a8}⟧ run; other -P '⟦7qW!3e{a8}⟧'",
	"curl -o a.zip -ubob:⟦{w9}⟧ localhost\nredis-cli -h mongo -a ⟦{w9}⟧\nRun tool --token ⟦letmein⟧",
	"db_password: ⟦{w9}⟧不对",
	"I ran tool --password ⟦letmein⟧ and it failed\nvault login --token ⟦root⟧ fails too",
	`<wsse:Password Type="PasswordText">⟦{w9}⟧</wsse:Password> <ApiKey env='prod' id='1'>⟦{w9}⟧</ApiKey>`,
	`<wsse:Password Type="http://docs.example.test/wss/2004/01/profile-1.0#PasswordText">⟦{w9}⟧</wsse:Password>`,
	`<password value="⟦{w9}⟧"></password> <property name="password">⟦{w6}42⟧</property>`,
	`["password"]=> string(15) "⟦{a15}⟧"`,
	"[\"api_key\":\"App\\Client\":private]=>\n  string(9) \"⟦{w9}⟧\"\n[password:protected] => ⟦{w6}42⟧",
	`Password: (string) (len=9) "⟦{w9}⟧", 'secret' => string '⟦{w9}⟧' (length=9)`,
	`{"password":["⟦correct horse battery staple⟧"],"passphrase":"⟦My dog has fleas.⟧"}`,
	`{"errors":{"password":["⟦{w9}⟧"]},"input":{"password":"⟦correct horse battery⟧"}}`,
	`{"errors":{"password":["⟦The password {w6}42 is too weak.⟧"]}}`,
	"define('DB_PASSWORD', '⟦{a12}7⟧');",
	"curl -ubob:⟦{w9}⟧ localhost",
	"Cookie: ⟦{a32}⟧",
	"password:\n  ⟦{w6}42⟧\npassword:\n⟦{a32}⟧",
}

var talk = []string{
	"The access token has expired and the password reset link is never sent",
	"password: required, token: null, secret=false, api_key=",
	"Error refreshing token: connection reset by peer",
	"Password: reset emails bounce",
	"Authorization: header is missing",
	"Authorization: Bearer ${TOKEN} or Bearer {{token}} or Bearer YOUR_API_KEY or Bearer ***",
	"API_KEY=$API_KEY password=<your password> token=%TOKEN% secret=${{ secrets.X }} key=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
	"postgres://app:$PGPASSWORD@db/shop and postgres://app:<password>@db/shop",
	"http://localhost:8080/users/bob@example.test git@example.test:a/b.git mailto:bob2@example.test",
	"the password is hashed with argon2id, the token is base64-encoded and the secret is 32bytes",
	"the token is RS256 and the token for order 12345678 is late",
	"max_tokens=4096 page_token=Zm9vYmFyMTIzNDU2Nzg5 token_type=Bearer password_min_length=12",
	"primary key 0d1e2f3a4b5c6d7e8f901234 and cache_key=0d1e2f3a4b5c6d7e8f901234",
	"token 7c9e6679-7425-40de-944b-e07fc1f90ae7 at commit 2fd4e1c67a2d28fced849ee1bb76e7391b93eb12",
	"npm_config_registry_timeout_value and sk-learn-pipeline-for-the-models in ASIA",
	"docker run -u 1000:1000 -p 8080:80 image@sha256:abc; the --password flag is ignored",
	"mysql -u root -p shop, or curl -u user:password",
	"login fails when run with ssh -p 2222 and mkdir -p logs",
	"PWD=/home/bob/app, exit code=137, tests pass: 12, bypass=always",
	`{"password": "must be at least 8 characters", "token": ""}`,
	"the file starts with -----BEGIN PRIVATE" + " KEY----- but does not load",
	"le mot de passe est refusé ; jeton : expiré",
	"Basic authentication and cookie handling are broken; Bearer tokens too",
	"failed to get token: AADSTS700016\ninvalid password: ORA-01017\ncannot save token: E11000 duplicate key",
	"bad password: SQLSTATE 28P01\nbad password: SQLSTATE[28000]\nwrong password: 28P01\nthe " +
		"password check failed: ORA-01017",
	"bad token: ERR_INVALID_TOKEN\nno access_token: invalid_grant\ncannot fetch token: " +
		"\"invalid_client\"\nno secret: AccessDeniedException",
	"X-CSRF-Token: mismatch\nit fails with token=refresh",
	"password = request.form[\"password\"]\ntoken = os.getenv(\"TOKEN\")\npassword = getpass()\n" +
		"f(password=data['password'])",
	"const password = req.body.password;\napi_key: str = None\ntoken: str = Depends(scheme)\ndef " +
		"login(password: str, n=1):",
	"\x1b[1mtoken\x1b[0m: \x1b[31mexpired\x1b[0m",
	"echo $TOKEN | docker login --password-stdin\necho hello | wc\n| password | varchar(255) |\n" +
		"\"tokens\": [\"hello\", \"world\"]",
	`{"errors":{"password":["The password field is required."]}}`,
	`{"errors":{"email":["is taken"],"password":["needs a digit","is common"],"api_key":"Key was not found"}}`,
	`{"password":["Ensure this field has at least 8 characters."]}`,
	"We use --api-key instead of the variable\nwe pass --password when asked\nSetting --token overrides the file",
	`{"password":"Password is required"} pat := "/a/{x}"; zip a.zip b && grep -P 'a+' c`,
	"Error: getToken src/auth/v2/client.ts failed, and API_KEY rotation-v2 too",
	"Access denied for user 'app'@'localhost' (using password: YES)",
	"COMPAT=always, Pat: hello, set API_KEY first, setx API_KEY %KEY%, API_TOKEN v2.3.1 is unset",
	"mkdir -p build2024x; git log -p 2fd4e1c6; mvn -P Prod2024; unzip -p a.zip; nmap -p 1-65535; cp -p A1b2C3.txt b",
	`<input name="password" type="password">Password</input> <Password Type="Text">${PASSWORD}</Password>`,
}

func TestSecretsGoAndTheirSurroundingsStay(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, template := range leaks {
		wantMasked(t, rng, template)
	}
}

func TestOrdinaryTalkStays(t *testing.T) {
	for _, s := range talk {
		if got := new(Masker).Text(s); got != s {
			t.Errorf("Text(%q)\n got %q", s, got)
		}
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	for _, s := range []string{"h12", "7c9e6679-7425-40de-944b-e07fc1f90ae7", talk[0]} {
		m := New()
		if n := testing.AllocsPerRun(10, func() { m.Field("summary", s) }); n != 0 {
			t.Errorf("%v allocations for %q", n, s)
		}
	}
}

func TestFieldGoesByName(t *testing.T) {
	names := []string{"password", "API_KEY", "clientSecret", "Authorization", "x-auth-token", "Cookie", "mot de passe"}
	for _, name := range names {
		if got := new(Masker).Field(name, "two words"); got != hidden {
			t.Errorf("Field(%q) = %q", name, got)
		}
		if got := new(Masker).Field(name, "$VALUE"); got != "$VALUE" {
			t.Errorf("Field(%q) masked a placeholder", name)
		}
	}
	value, _ := fill(rand.New(rand.NewPCG(1, 2)), "{a30}")
	for _, name := range []string{"cursor", "query", "handoff_id", "approval_id", "page_token", "code", ""} {
		if got := new(Masker).Field(name, value+" pwd=x"); got != value+" pwd=***" {
			t.Errorf("Field(%q) = %q", name, got)
		}
	}
}

func TestMaskerHidesKnownStrings(t *testing.T) {
	m := New("short", "")
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			own := "plain words " + strconv.Itoa(i)
			m.Add(own + "\n")
			if got := m.Field("notes", "a short x"+own+"y"); got != "a short x***y" {
				t.Errorf("got %q", got)
			}
		})
	}
	wg.Wait()
	if got := m.Text("plain words 3"); got != hidden {
		t.Errorf("got %q", got)
	}
}
