package golang

import (
	"testing"

	"wintermute/internal/pipeline/scan"
)

func TestWhichOfGosecsFindingsBlock(t *testing.T) {
	for _, test := range []struct {
		rule, code string
		want       scan.Severity
	}{
		{"G101", `tokenHeader = "X-Forwarded-Access-Token"`, scan.Low},
		{"G101", `jwtSecret = "purple-walrus-sings"`, scan.High},
		{"G101", `token = "Zk3q8` + `Vb1X-w7Lp2"`, scan.High},
		{"G203", `template.HTML(article.Rendered)`, scan.Low},
		{"G203", `template.HTML("<b>" + name + "</b>")`, scan.High},
		{"G203", `template.HTML(fmt.Sprintf("<b>%s</b>", name))`, scan.High},
		{"G203", `template.HTML("<b>" + html.EscapeString(name) + "</b>")`, scan.Low},
		{"G203", `template.HTML("<blockquote>" + c.Body + "</blockquote>")`, scan.High},
		{"G203", `template.HTML("<b>" + c.Quote + "</b>") // safe`, scan.High},
		{"G203", `template.HTML("<b>" + html.UnescapeString(name) + "</b>")`, scan.High},
		{"G203", "template.HTML(fmt.Sprintf(`<p>\n%s\n</p>`, name))", scan.High},
		{"G203", `template.HTML("<blockquote>" + policy.Sanitize(c.Body) + "</blockquote>")`, scan.Low},
		{"G203", `template.HTML("<b>" + escapedName + "</b>")`, scan.Low},
	} {
		if got, _ := weighGosec(scan.Finding{Rule: test.rule, Code: test.code}, scan.High); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
