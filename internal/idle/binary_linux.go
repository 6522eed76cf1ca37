package idle

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapBinary drops the mappings of the binary that hold nothing but its file's own bytes.
// Anonymous or swapped pages in one are changes, such as relocations or a debugger's, and would be lost.
func unmapBinary() {
	self, err := os.Readlink("/proc/self/exe")
	if err != nil {
		return
	}
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	var mode string
	readOnly := false
	for line := range strings.Lines(string(mappings)) {
		switch first, _, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(first, ":"):
			_, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode)
			readOnly = err == nil && !strings.Contains(mode, "w") && strings.HasSuffix(line, " "+self+"\n")
		case first == "Anonymous:":
			readOnly = readOnly && strings.HasSuffix(line, " 0 kB\n")
		case readOnly && first == "Swap:" && strings.HasSuffix(line, " 0 kB\n"): // it comes later
			defer unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) //nolint:errcheck // at worst the pages stay
		}
	}
}
