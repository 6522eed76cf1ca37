package scan

import (
	"bytes"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"pgregory.net/rapid"

	_ "wintermute/internal/testkit/seeded"
)

func TestNewCountsWhatTheBaseLacks(t *testing.T) {
	findings := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Finding {
		word := rapid.SampledFrom([]string{"a", "b", "c"})
		return Finding{File: word.Draw(t, "file"), Code: word.Draw(t, "code"), Line: rapid.Int().Draw(t, "line")}
	}), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		head, base := findings.Draw(t, "head"), findings.Draw(t, "base")
		surplus, got := map[string]int{}, map[string]int{}
		for _, f := range head {
			surplus[f.Code]++
		}
		for _, f := range base {
			surplus[f.Code]--
		}
		for _, f := range New(head, base) {
			got[f.Code]++
		}
		for code, n := range surplus {
			if got[code] != max(n, 0) {
				t.Fatalf("%d new findings of %q, want %d", got[code], code, max(n, 0))
			}
		}
	})
}

func TestReadSARIF(t *testing.T) {
	result, err := readSARIF("x", []byte(`{"runs": [{
		"tool": {"driver": {"rules": [{"id": "note", "defaultConfiguration": {"level": "note"}},
			{"id": "scored", "properties": {"security-severity": "8.1"}}]}},
		"invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [
			{"level": "warning", "message": {"text": "syntax"},
				"locations": [{"physicalLocation":
					{"artifactLocation": {"uri": "file:///wintermute/src/a%20b.js"}}}]}]}],
		"results": [{"ruleId": "note"}, {"ruleId": "scored", "level": "note"},
			{"ruleId": "plain", "suppressions": [{"kind": "inSource"}]}, {"ruleId": "fine", "kind": "pass"}]
	}]}`), NewSources(t.TempDir()))
	if err != nil || len(result.Findings) != 3 || len(result.Gaps) != 1 || result.Gaps[0].File != "a b.js" {
		t.Fatalf("got %+v, %v", result, err)
	}
	for i, want := range []Severity{Low, High, Medium} {
		if got := result.Findings[i]; got.Severity != want {
			t.Errorf("%s is %s, want %s", got.Rule, got.Severity, want)
		}
	}
	for _, text := range []string{"", "{}", `{"runs": [null]}`, `{"runs": [{"results": [null]}]}`} {
		if _, err := readSARIF("x", []byte(text), NewSources("")); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestWrittenSARIFFitsTheSchema(t *testing.T) {
	for _, result := range []Result{{}, {
		Findings: []Finding{
			{Tool: "t", Rule: "r", File: "a b.go", Line: 2, Message: "m", Allowed: "fine"},
			{Tool: "t", Rule: "r", Message: "m", Severity: Low},
		},
		Gaps: []Gap{{Tool: "t", Reason: "r"}},
	}} {
		var text bytes.Buffer
		if err := WriteSARIF(&text, result); err != nil {
			t.Fatal(err)
		}
		report, err := sarif.FromBytes(text.Bytes(), sarif.WithStrictValidation())
		if err == nil {
			err = report.Validate()
		}
		if err != nil || len(report.Runs[0].Results) != len(result.Findings) {
			t.Errorf("%v\n%s", err, &text)
		}
	}
}

func TestAFileThatSARIFLeavesOut(t *testing.T) {
	for role, gaps := range map[string]int{"analysisTarget": 1, "resultFile": 0} {
		result, err := readSARIF("x",
			[]byte(`{"runs": [{"artifacts": [{"location": {"uri": "./a.js"}, "roles": ["`+role+`"]}]}]}`),
			NewSources(""), "a.js", "b.js")
		if err != nil || len(result.Gaps) != gaps || result.Unconfirmed != (gaps == 0) {
			t.Errorf("%s: got %+v, %v", role, result, err)
		}
	}
}

func TestASlightEditOfAnOldFlawIsNotNew(t *testing.T) {
	const download = "curl https://a.example/setup_22 | sh"
	for _, test := range []struct {
		old, now string
		isNew    bool
	}{
		{download, "curl https://a.example/setup_24 | sh", false},
		{download, "curl https://a2.example/setup_22 | sh", true},
		{"eval('a' + b)", "eval(\n  \"a\" + b,\n);", false},
		{"get(url, () => {\n a()\n})", "get(url, () => {\n b()\n})", false},
		{"eval(a)", "eval(b)", true},
		{"execute(\n f'ORDER BY {column}')", "execute(\n f'WHERE a = {name}')", true},
	} {
		old, now := Finding{File: "a", Code: test.old}, Finding{File: "a", Code: test.now}
		if isNew := len(New([]Finding{now}, []Finding{old})) > 0; isNew != test.isNew {
			t.Errorf("%+v: got the opposite", test)
		}
		if len(New([]Finding{old, now}, []Finding{old})) != 1 {
			t.Errorf("%+v: a second flaw beside the old one is not new", test)
		}
	}
}
