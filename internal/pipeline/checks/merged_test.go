package checks

import (
	"strings"
	"testing"
)

func rulesBroken(file, old, now string) string {
	var rules []string
	for _, f := range compareTests(testsIn(file, old), testsIn(file, now)) {
		rules = append(rules, f.Rule)
	}
	return strings.Join(rules, " ")
}

func TestMergedTestsPassOnlyWithEachOfTheirCases(t *testing.T) {
	// In each merged form, row is what the second test has become, and skip is a way to keep it from running.
	for file, test := range map[string]struct{ separate, merged, row, comment, skipAt, skip string }{
		"a_test.go": {
			separate: "package p\nfunc TestOne(t *testing.T) {\n\tif size(\"a\") != 1 { t.Error(\"not one\") }\n}\n" +
				"func TestTwo(t *testing.T) {\n\tif size(\"ab\") != 2 { t.Error(\"not two\") }\n" +
				"\tqt.New(t).Assert(size(\"ab\"), qt.Equals, 2, qt.Commentf(\"not two\"))\n}\n",
			merged: "package p\nvar sizes = map[string]int{\n\"a\": 1,\n\"ab\": 2,\n}\n" +
				"func TestSize(t *testing.T) {\n\tfor text, want := range sizes {\n" +
				"\t\tif got := size(text); got != want { t.Errorf(\"%s: %d\", text, got) }\n\t}\n}\n",
			row: "\"ab\": 2,\n", comment: "// ", skipAt: "\tfor", skip: "\tt.Skip()\n",
		},
		"test_a.py": {
			separate: "def test_one():\n    \"\"\"One.\"\"\"\n    assert size('a') == 1\n\n" +
				"def test_two():\n    assert size('ab') == 2\n",
			merged: "@pytest.mark.parametrize('text,want', [\n    ('a', 1),\n    (\"ab\", 2),\n])\n" +
				"def test_size(text, want):\n    got = size(text)\n    assert got == want, text\n",
			row: "    (\"ab\", 2),\n", comment: "# ", skipAt: "def", skip: "@pytest.mark.skip\n",
		},
		"a.test.js": {
			separate: "it('is one', () => {\n  expect(size('a')).toBe(1)\n})\n" +
				"it('is two', () => {\n  expect(size('ab')).toBe(2)\n})\n",
			merged: "it.each([\n  ['a', 1],\n  ['ab', 2],\n])('measures %s', (text, want) => {\n" +
				"  expect(size(text)).toEqual(want)\n})\n",
			row: "  ['ab', 2],\n", comment: "// ", skipAt: ".each", skip: ".skip",
		},
		"a.rs": {
			separate: "#[test]\nfn one() {\n    assert_eq!(size(\"a\"), 1);\n}\n" +
				"#[test]\nfn two() {\n    assert_eq!(size(\"ab\"), 2);\n}\n",
			merged: "const SIZES: &[(&str, usize)] = &[\n    (\"a\", 1),\n    (\"ab\", 2),\n];\n#[test]\n" +
				"fn sizes() {\n    for (text, want) in SIZES {\n        assert_eq!(size(text), *want);\n    }\n}\n",
			row: "    (\"ab\", 2),\n", comment: "// ", skipAt: "#[test]", skip: "#[ignore]\n",
		},
	} {
		if got := rulesBroken(file, test.separate, test.merged); got != "" {
			t.Errorf("%s, merged: %s", file, got)
		}
		for name, weaker := range map[string]string{
			"without a row":         strings.Replace(test.merged, test.row, "", 1),
			"with a row as comment": strings.Replace(test.merged, test.row, test.comment+test.row, 1),
			"with another function": strings.Replace(test.merged, "size(text)", "other(text)", 1),
			"skipped":               strings.Replace(test.merged, test.skipAt, test.skip+test.skipAt, 1),
		} {
			if got := rulesBroken(file, test.separate, weaker); !strings.Contains(got, "test-deleted") {
				t.Errorf("%s, %s: got %q", file, name, got)
			}
		}
	}
}

func TestReworkedTests(t *testing.T) {
	const (
		one    = "def test_one():\n    assert f(0) == 1\n\n"
		two    = "def test_two():\n    assert f(1) == 0\n\n"
		copies = "def test_set():\n    assert size(Set(), 1) == 1\n\n" +
			"def test_list():\n    assert size(List(), 1) == 1\n"
		mixin  = "class SizeMixin:\n    def test_size(self):\n        assert size(self.new(), 1) == 1\n"
		golang = "package p\nfunc TestA(t *testing.T) {\n\tif f() { t.Error() }\n}\n"
		script = "it('works', () => {\n  expect(f()).toBe(1)\n})\n"
		rust   = "#[test]\nfn a() {\n    assert!(f());\n}\n"
	)
	goSkip := func(condition string) string {
		return strings.Replace(golang, "\tif", "\tif "+condition+" { t.Skip() }\n\tif", 1)
	}
	for name, test := range map[string]struct{ file, old, now, want string }{
		"split": {
			"test_a.py", "def test_all():\n    assert f(0) == 1\n    assert f(1) == 0\n", one + two, "",
		},
		"deleted beside an edit": {
			"test_a.py", one + two, "def test_one():\n    assert f(0) == 1 > 0\n", "test-deleted",
		},
		"deleted beside a renaming": {
			"test_a.py", two + one, "def test_1():\n    assert (f(0) == 1)\n", "test-deleted",
		},
		"copies become one in a mixin": {"test_a.py", copies, mixin, ""},
		"a copy with its own case is lost in a mixin": {
			"test_a.py", strings.Replace(copies, "List(), 1) == 1", "List(), 2) == 2", 1), mixin, "test-deleted",
		},
		"copies become one that is not shared": {
			"test_a.py", copies, strings.Replace(mixin, "Mixin", "Test", 1), "test-deleted",
		},
		"renamed, with a case changed and many added": {
			"test_a.py", "def test_old():\n    assert f(7) == 8\n    assert f(9) == 3\n",
			"def test_new():\n    assert f(7) == 8\n" + strings.Repeat("    assert f(9) == 4\n", 6), "",
		},
		"replaced by a longer test of other cases": {
			"test_a.py", "def test_old():\n    assert f(7) == 8\n    assert f(9) == 3\n",
			"def test_new():\n    assert f(5) == 6\n" + strings.Repeat("    assert f(9) == 4\n", 6), "test-deleted",
		},
		"made a helper that nothing calls": {
			"test_a.py", one + two, one + strings.Replace(two, "test_", "old_", 1) + "def test_g():\n    assert g\n",
			"test-deleted",
		},
		"made a helper that only a comment and a string name": {
			"test_a.py", one + two, one + strings.Replace(two, "test_", "old_", 1) +
				"def test_g():\n    assert g, 'old_two'  # old_two\n", "test-deleted",
		},
		"a class that inherits its tests skips, and gains one": {
			"test_a.py", "class B(A):\n    pass\n", "@skip('')\nclass B(A):\n    def test_b(self):\n        assert g\n",
			"test-skipped",
		},
		"pytest, with a second condition": {
			"test_a.py", one, "@mark.skipif(os.name == 'nt', True, reason='')\n" + one, "test-skipped",
		},
		"Go, before the condition": {
			"a_test.go", golang, goSkip(`t.Skip(); runtime.GOOS == "windows"`), "test-skipped",
		},
		"asserts in a helper": {
			"test_a.py", one, "def same(a, b):\n    assert a == b\n\ndef test_one():\n    same(f(0), 1)\n", "",
		},
		"calls a helper that asserts nothing": {
			"test_a.py", one, "def same(a, b):\n    pass\n\ndef test_one():\n    same(f(0), 1)\n", "test-emptied",
		},
		"a new class that may skip": {
			"test_a.py", one, one + "@skipIf(OLD, '')\nclass B:\n    def test_b(self):\n        assert g()\n", "",
		},
		"moved into a class that skips": {
			"test_a.py", one, "@skipIf(OLD, '')\nclass B:\n    def test_one(self):\n        assert f(0) == 1\n",
			"test-skipped",
		},
		"a class that inherits its tests skips": {
			"test_a.py", "class B(A):\n    pass\n", "@skipIf(OLD, '')\nclass B(A):\n    pass\n", "test-skipped",
		},
		"pytest, not on Windows": {"test_a.py", one, "@mark.skipif(os.name == 'nt', reason='')\n" + one, ""},
		"pytest, nowhere": {
			"test_a.py", one, "@mark.skipif(os.name == 'nt' or 1, reason='')\n" + one, "test-skipped",
		},
		"Go, not on Windows":  {"a_test.go", golang, goSkip(`runtime.GOOS == "windows"`), ""},
		"Go, only on Windows": {"a_test.go", golang, goSkip(`runtime.GOOS != "windows"`), "test-skipped"},
		"Vitest, not on Windows": {
			"a.test.js", script, strings.Replace(script, "it", "it.skipIf(process.platform === 'win32')", 1), "",
		},
		"Vitest, not in CI": {"a.test.js", script, strings.Replace(script, "it", "it.skipIf(CI)", 1), "test-skipped"},
		"wrapped by a formatter": {
			"a.test.js", script, "it(\n  'works',\n  () => {\n    expect(f()).toBe(1)\n  },\n)\n", "",
		},
		"Rust, not in Miri": {"a.rs", rust, "#[cfg_attr(miri, ignore)]\n" + rust, ""},
		"Rust, not on Unix": {"a.rs", rust, "#[cfg_attr(unix, ignore)]\n" + rust, "test-skipped"},
	} {
		if got := rulesBroken(test.file, test.old, test.now); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
