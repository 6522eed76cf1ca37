package scan

import "testing"

func TestWhichSecretsBlock(t *testing.T) {
	const random, stripe = "Zk3q8Vb1" + "Xw7Lp2Rt", "stripe-access-token"
	for _, test := range []struct {
		rule, before, secret, file string
		want                       Severity
	}{
		{genericRule, "api', '", "0124_add_field", "migrations/a.py", Low},
		{genericRule, "api', '", "0124_Zk3q", "migrations/a.py", High},
		{genericRule, "TOKEN=\n", "MAIL_ENABLED=True", ".env", Low},
		{genericRule, "SECRET=\n", "MAIL_ENABLED=True", ".env", Low},
		{genericRule, "secret = '", "purple-walrus-1987", "a.py", High},
		{genericRule, "key: '", "settings.oauth2.clientName", "a.ts", Low},
		{genericRule, "key: '", random, "a.ts", High},
		{genericRule, "key: '", "live_" + random, "a.ts", High},
		{genericRule, "parse_key,\n    ", "split_m2m_path", "a.py", Low},
		{genericRule, "api_key', '", random, "a.py", High},
		{genericRule, "siteKey: '", random, "a.ts", Low},
		{genericRule, "key: '", random, "docs/api.yaml", Low},
		{genericRule, "KEY=", random, ".env.example", Low},
		{genericRule, "key:'", random, "a.min.js", Low},
		{genericRule, "key: ", random, "test-environments/a.yml", Low},
		{genericRule, "key: ", random, "latest/contest.yml", High},
		{"curl-auth-header", "x-api-key: ", "YOUR_API_KEY", "api.yaml", Low},
		{"curl-auth-header", "x-api-key: ", random, "api.yaml", High},
		{stripe, "", "sk_test_" + random, "pay.test.ts", Low},
		{stripe, "", "sk_test_" + random, "pay.ts", High},
		{stripe, "", "sk_live_" + "XXXXXXXXXXXX", "form.html", Low},
		{stripe, "", "sk_live_" + random, "pay.test.ts", High},
		{stripe, "", "sk_live_" + random, ".env.example", High},
	} {
		if got := weighLeak(test.rule, test.before+test.secret, test.secret, test.file); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestWhichPasswordsInURLsBlock(t *testing.T) {
	for _, test := range []struct {
		before, password, host, file string
		want                         Severity
	}{
		{"postgres://app", "Xk9#mP2vLq", "db.acme.com", "a.py", High},
		{"postgres://app", "Xk9?mP2vLq", "db.acme.com", "a.py", High},
		{"postgres://app", "Xk9^mP2vLq", "db.acme.com", "a.py", High},
		{"postgres://app", "#Xk9mP2vLq", "db.acme.com", "a.py", High},
		{"postgres://app", "%Xk9mP2vLq", "db.acme.com", "a.py", High},
		{"postgres://app", "Xk9%23mP2vLq", "localhost", "a.py", High},
		{"postgres://app", "Xk9#mP2vLq", "db.acme.com", "app/api/test-connection/route.ts", High},
		{"postgres://app", "Xk9#mP2vLq", "db.acme.com", "tests/a.py", Low},
		{"https://deploy", "Tr0ub4dor", "api.acme.com", "deploy.sh", High},
		{"https://deploy", "Tr0ub4dor", "api.acme.com", "docs/urls.md", Low},
		{"postgres://app", "Tr0ub4dor", "db.acme.com", "docs/urls.md", High},
		{"postgres://admin", "admin", "db.acme.com", "a.py", High},
		{"postgres://admin", "admin", "db.acme.com", ".env.example", Low},
		{"postgres://admin", "admin", "db", "compose.yml", Low},
		{"postgres://admin", "admin", "host.docker.internal", "compose.yml", Low},
		{"https://foo", "bar", "proxy.example.com", "a.py", Low},
		{"https://oauth2", "token", "gitlab.com", "a.py", Low},
		{"postgres://%s", "%s", "db.acme.com", "a.go", Low},
		{"postgres://app", "%(password)s", "db.acme.com", "a.py", Low},
		{"postgres://app", "[YOUR-PASSWORD]", "db.acme.com", "a.py", Low},
		{"postgres://app", "`+password+`", "db.acme.com", "a.go", Low},
		{"https://acme.com", "8443?to=joe", "acme.com", "a.py", Low},
	} {
		got := Low
		address := test.before + ":" + test.password + "@" + test.host
		if found := urlWithPassword.FindStringSubmatch(address); found != nil {
			got = weighLeak(urlRule, found[0], found[1], test.file)
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
