package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// notablePrograms are those that a model would otherwise have to try one by one.
var notablePrograms = []string{
	"python3", "node", "perl", "ruby", "awk", "jq", "sqlite3", "pdftotext", "pandoc", "ffmpeg",
}

// notablePackages are the same for Python.
var notablePackages = []string{"matplotlib", "pandas", "openpyxl"}

// describeCommands tells the model what a command finds in the jail.
func (s Shell) describeCommands() string {
	text := "Run bash, with no network, in this chat's scratch folder, which holds attachments/ and save_as files."
	var targets []string
	for _, folder := range s.Folders {
		targets = append(targets, filepath.Dir(folder.Target))
	}
	if len(targets) > 0 {
		text += " Read-only: " + strings.Join(slices.Compact(targets), ", ") + "."
	}
	var installed []string
	for _, name := range notablePrograms {
		if s.tools.has(name) {
			installed = append(installed, name)
		}
	}
	installed = append(installed, s.tools.packages(notablePackages)...)
	if len(installed) > 0 {
		text += " Has " + strings.Join(installed, ", ") + "."
	}
	if !slices.Contains(installed, "python3") {
		text += " No Python."
	}
	return text
}

const zoneFolder = "/usr/share/zoneinfo/"

// zoneVariable returns the value of TZ that gives a command the owner's time. Without the zone's
// rules in the jail, it is today's offset.
func zoneVariable(zone *time.Location) string {
	name := zone.String()
	if zone == time.Local {
		system, _ := filepath.EvalSymlinks("/etc/localtime") // without it, the offset serves
		name = strings.TrimPrefix(system, zoneFolder)
		if given, isSet := os.LookupEnv("TZ"); isSet {
			name = strings.TrimPrefix(given, ":")
		}
	}
	if info, err := os.Stat(zoneFolder + name); err == nil && !info.IsDir() {
		return name
	}
	now := time.Now().In(zone)
	abbreviation, secondsEast := now.Zone()
	// POSIX counts westwards.
	return fmt.Sprintf("<%s>%s", abbreviation, now.In(time.FixedZone("", -secondsEast)).Format("-07:00"))
}
