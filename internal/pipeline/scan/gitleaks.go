package scan

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"

	"wintermute/internal/pipeline/toolchain"
	"wintermute/internal/sandbox"
	"wintermute/internal/textfile"
)

const (
	// A file is read in chunks that overlap by more than the longest key.
	chunkSize, chunkOverlap = 256 << 10, 16 << 10
	// genericRule guesses from a name and a random-looking value.
	genericRule = "generic-api-key"
)

// Gitleaks looks for secrets in files of any kind and size.
func Gitleaks(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) Result {
	return runLinked(ctx, kit.Jail(checkout, sandbox.ReadOnly), "gitleaks", files)
}

func gitleaksFiles(files []string) (result Result) {
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		return Failed("gitleaks", files, err.Error(), "Report this as a bug.")
	}
	detector.IgnoreGitleaksAllow, detector.MaxDecodeDepth = true, 2
	// gitleaks passes over images, lock files and vendored code. Here only its guesses do.
	generic := detector.Config.Rules[genericRule]
	for i, list := range detector.Config.Allowlists {
		generic.Allowlists = append(generic.Allowlists, &config.Allowlist{Paths: list.Paths})
		detector.Config.Allowlists[i] = &config.Allowlist{Regexes: list.Regexes, StopWords: list.StopWords}
	}
	detector.Config.Rules[genericRule] = generic
	for _, list := range slices.Concat(generic.Allowlists, detector.Config.Allowlists) {
		if err := list.Validate(); err != nil {
			return Failed("gitleaks", files, err.Error(), "Report this as a bug.")
		}
	}
	for _, file := range files {
		found, err := leaks(detector, file)
		if result.Findings = append(result.Findings, found...); err != nil {
			result.Gaps = append(result.Gaps, Gap{"gitleaks", file, err.Error(), "Give the file a name in UTF-8, or remove it."})
		}
	}
	return result
}

func leaks(detector *detect.Detector, file string) (found []Finding, err error) {
	var content io.Reader
	if target, err := os.Readlink(file); err == nil {
		content = strings.NewReader(target)
	} else if opened, err := os.Open(file); err == nil {
		defer opened.Close()
		content = textfile.Reader(opened)
	} else {
		return nil, err
	}
	reader := bufio.NewReaderSize(content, chunkSize)
	seen := map[Finding]bool{}
	for line := 1; ; {
		chunk, err := reader.Peek(chunkSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return found, err
		}
		for _, leak := range detector.Detect(detect.Fragment{Raw: string(chunk), FilePath: file}) { //nolint:staticcheck // Detect takes no other type
			digest := sha256.Sum256([]byte(strings.ReplaceAll(leak.Secret, "\r", "")))
			f := Finding{
				Tool: "gitleaks", Rule: leak.RuleID, Severity: High, File: file, Line: line + leak.StartLine,
				Message: leak.Description, Secret: fmt.Sprintf("%x", digest[:16]), Code: Redacted,
				Fix: "Revoke it, and rewrite the commits so that none holds it. Read secrets from a file or the environment.",
			}
			if before, _, ok := strings.Cut(leak.Match, leak.Secret); ok {
				f.Code = strings.TrimSpace(before) + Redacted
			}
			if !seen[f] {
				seen[f], found = true, append(found, f)
			}
		}
		if err != nil {
			return found, nil
		}
		line += bytes.Count(chunk[:chunkSize-chunkOverlap], []byte("\n"))
		_, _ = reader.Discard(chunkSize - chunkOverlap) // it is in the buffer
	}
}

// Redacted stands where a report would show a secret.
const Redacted = "[secret not shown]"
