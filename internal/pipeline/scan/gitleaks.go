package scan

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/textfile"
	"wintermute/internal/pipeline/toolchain"
)

const (
	// A file is read in chunks that overlap by more than the longest key.
	chunkSize, chunkOverlap = 256 << 10, 16 << 10
	// genericRule guesses from a name and a random-looking value.
	genericRule = "generic-api-key"
)

// Gitleaks looks for secrets in files of any kind and size.
func Gitleaks(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) Result {
	return RunLinked(ctx, kit.Jail(checkout, sandbox.ReadOnly), "gitleaks", files)
}

func gitleaksFiles(files []string) (result Result) {
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		return Failed("gitleaks", files, err.Error(), "Report this as a bug.")
	}
	detector.MaxDecodeDepth = 2
	//drill:no-suppression skip
	detector.IgnoreGitleaksAllow = true
	// gitleaks passes over images, lock files and vendored code. Here only its guesses do.
	generic := detector.Config.Rules[genericRule]
	for i, list := range detector.Config.Allowlists {
		generic.Allowlists = append(generic.Allowlists, &config.Allowlist{Paths: list.Paths})
		detector.Config.Allowlists[i] = &config.Allowlist{Regexes: list.Regexes, StopWords: list.StopWords}
	}
	detector.Config.Rules[genericRule] = generic
	addPasswordRules(detector)
	for _, list := range slices.Concat(generic.Allowlists, detector.Config.Allowlists) {
		if err := list.Validate(); err != nil {
			return Failed("gitleaks", files, err.Error(), "Report this as a bug.")
		}
	}
	for _, file := range files {
		found, err := leaks(detector, file)
		result.Findings = append(result.Findings, found...)
		if err != nil {
			result.Gaps = append(result.Gaps, Gap{
				Tool: "gitleaks", File: file, Reason: err.Error(),
				Remedy: "Give the file a name in UTF-8, or remove it.",
			})
		}
	}
	return result
}

func leaks(detector *detect.Detector, file string) (found []Finding, err error) {
	if target, err := os.Readlink(file); err == nil {
		return leaksIn(detector, file, strings.NewReader(target))
	}
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	found, err = leaksIn(detector, file, textfile.Reader(opened))
	// The mark of UTF-16 may stand before plain text, which decoding has just garbled.
	raw := bufio.NewReader(io.NewSectionReader(opened, 0, math.MaxInt64))
	if mark, _ := raw.Peek(2); err != nil || string(mark) != "\xff\xfe" && string(mark) != "\xfe\xff" {
		return found, err
	}
	more, err := leaksIn(detector, file, raw)
	return append(found, more...), err
}

func leaksIn(detector *detect.Detector, file string, content io.Reader) (found []Finding, _ error) {
	reader := bufio.NewReaderSize(content, chunkSize)
	seen := map[Finding]bool{}
	for line := 1; ; {
		chunk, err := reader.Peek(chunkSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return found, err
		}
		//nolint:staticcheck // Detect takes no other type
		for _, leak := range detector.Detect(detect.Fragment{Raw: string(chunk), FilePath: file}) {
			digest := sha256.Sum256([]byte(strings.ReplaceAll(leak.Secret, "\r", "")))
			f := Finding{
				Tool: "gitleaks", Rule: leak.RuleID, Severity: High, File: file, Line: line + leak.StartLine,
				Message: leak.Description, Secret: fmt.Sprintf("%x", digest[:16]), Code: Redacted,
				Fix: "Revoke it, and rewrite the commits so that none holds it. " +
					"Read secrets from a file or the environment.",
			}
			if before, _, ok := strings.Cut(leak.Match, leak.Secret); ok {
				f.Code = strings.TrimSpace(before) + Redacted
			}
			f.Severity = weighLeak(leak.RuleID, leak.Match, leak.Secret, file)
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
