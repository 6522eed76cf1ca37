package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

const minimal = "[model]\nname = \"m\"\n"

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "model.name: must be set",
		minimal + "api\u00a0= 1": "no-break space",
		minimal +
			"input_price = 1\noutput_price = 1\n" +
			"[model.fallback]\nname = 'b'\n[limits]\ncost_per_day = 1": "model.fallback.input_price",
		minimal + "key_file = '/usr/local/share/key'":        "every command can read",
		minimal + "timezone = 'Europe/Berlin'":               "timezone belongs at the top",
		minimal + "[workspaces]\ntimezone = 'Europe/Berlin'": "timezone: belongs at the top",
		minimal + "nom = 1":                                  "line 3: unknown key model.nom",
		minimal + "api_key = \"sk-canary\"":                  "a file of its own",
		minimal + "\n[limit]\nx = 1":                         "line 4: unknown key limit",
		minimal + "api = openai":                             "line 3",
		minimal + "api = \"gemini\"":                         `model.api: must be "openai" or`,
		minimal + `base_url = "localhost:1"`:                 "model.base_url: must be a URL",
		minimal + `base_url = "https://u:sk-canary@h/"`:      "no credentials",
		minimal + "[limits]\nrounds_per_turn = 0":            "limits.rounds_per_turn",
		minimal + "[limits]\nrounds_per_turn = \"many\"":     "line 4",
		minimal + "[limits]\nturn_timeout = 30":              "duration",
		minimal + "[limits]\ncost_per_day = 2":               "needs model.input_price",
		minimal + "[web]\nallow = [\"https://go.dev\"]":      "web.allow",
		minimal + "[web]\nallow_private = [\"wiki.lan\"]":    "exact host and port",
		minimal + "[workspaces]\n\"a/b\" = \"/tmp\"":         "one word",
		"timezone = \"Berlin\"\n" + minimal:                  "timezone",
	} {
		_, err := Parse(HomeAt("/h"), text)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "sk-canary") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Setenv("HOME", "/home/o")
	text := minimal + "key_file = \"my key\"\n[workspaces]\nnotes = \"~/My Notes\"\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit&0xff), byte(unit>>8))
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), string(wide)} {
		home := HomeAt(t.TempDir())
		if err := os.WriteFile(home.File(), []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(home)
		if err != nil || c.Workspaces["notes"] != "/home/o/My Notes" ||
			c.Model.KeyFile != filepath.Join(home.ConfigDir, "my key") {
			t.Errorf("%q: got %+v, %v", saved, c, err)
		}
	}
}

func TestProviderKeyGoesOnlyToItsProvider(t *testing.T) {
	for url, want := range map[string]string{
		"https://api.openai.com/v1": "OPENAI_API_KEY", "http://127.0.0.1:8000/v1": "OPENAI_API_KEY",
		"https://openrouter.ai/api/v1": "OPENROUTER_API_KEY", "https://api.openai.com.example/v1": "",
		"https://api.openai.co/v1": "", "http://api.openai.com/v1": "", "https://llm.example/v1": "",
	} {
		if got := (&Model{API: OpenAI, BaseURL: url}).KeyVariable(); got != want {
			t.Errorf("%s: got %q", url, got)
		}
	}
}
