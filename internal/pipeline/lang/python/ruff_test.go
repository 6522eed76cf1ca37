package python

import (
	"testing"

	"wintermute/internal/pipeline/scan"
)

func TestWhichMarkupBlocks(t *testing.T) {
	for code, want := range map[string]scan.Severity{
		"Markup(f'''\n<p>\n{user.bio}\n</p>''')":         scan.Medium,
		"Markup('''\n<p>%s</p>\n''' % user.bio)":         scan.Medium,
		"Markup(\n    '<p>'\n    f'{user.bio}'\n)":       scan.Medium,
		`Markup(f"<p class='quoted'>{user.bio}</p>")`:    scan.Medium,
		"Markup(f'''\n<p>\n{escape(user.bio)}\n</p>''')": scan.Low,
		`Markup(f"<p>{escape(user["bio"])}</p>")`:        scan.Low,
		`Markup("<p>%s</p>" % escape(user.bio))`:         scan.Low,
		"Markup(\n    render('a.html')\n)":               scan.Low,
	} {
		if got := weighRuff(scan.Finding{Rule: "S704", File: "a.py", Code: code}); got != want {
			t.Errorf("%s: got %s", code, got)
		}
	}
}
