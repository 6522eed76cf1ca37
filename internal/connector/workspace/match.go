package workspace

import (
	"bytes"
	"context"
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"wintermute/internal/core/refusal"
)

const (
	maxPatternBytes = 1000
	maxLiterals     = 8
	// A match in a line of more than longLineBytes can take seconds, so it is made interruptible.
	longLineBytes = 16 << 10
)

// pattern is a model's regular expression. Package regexp takes linear time, but reads only tens of
// megabytes a second, so it is given just the lines that contain one of the literals.
type pattern struct {
	regexp *regexp.Regexp
	// Every match contains one of the literals, if there are any.
	literals []literal
}

func compile(source string) (*pattern, error) {
	if source == "" || len(source) > maxPatternBytes {
		return nil, refusal.New(refusal.InvalidArguments, "pattern must have 1 to %d bytes.", maxPatternBytes)
	}
	if !hasCapital(source) {
		source = "(?i)" + source
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, refusal.New(refusal.InvalidArguments,
			"%s. Use RE2 syntax, with a backslash before punctuation that is meant literally.", err)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{regexp: compiled, literals: requiredLiterals(tree)}, nil
}

// hasCapital ignores the letters of escapes such as \S.
func hasCapital(source string) bool {
	escaped := false
	return strings.ContainsFunc(source, func(r rune) bool {
		capital := !escaped && unicode.IsUpper(r)
		escaped = !escaped && r == '\\'
		return capital
	})
}

// requiredLiterals returns literals of which every match contains one, or none if it knows of none.
func requiredLiterals(re *syntax.Regexp) []literal {
	var literals []literal
	switch re.Op {
	case syntax.OpLiteral:
		return []literal{newLiteral(re.Rune, re.Flags&syntax.FoldCase != 0)}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredLiterals(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			return requiredLiterals(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if next := requiredLiterals(sub); shortest(next) > shortest(literals) {
				literals = next
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			next := requiredLiterals(sub)
			literals = append(literals, next...)
			if next == nil || len(literals) > maxLiterals {
				return nil
			}
		}
	}
	return literals
}

func shortest(literals []literal) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// match is a line without its ending, and the place in it where the pattern matches.
type match struct{ start, end, at int }

// matches yields the lines of a chunk of UTF-8 that match, until ctx ends.
func (p *pattern) matches(ctx context.Context, chunk []byte) iter.Seq[match] {
	return func(yield func(match) bool) {
		next := slices.Repeat([]int{-1}, len(p.literals))
		for from := 0; from < len(chunk) && ctx.Err() == nil; {
			at := p.nextCandidate(chunk, from, next)
			if at == len(chunk) {
				return
			}
			start := from + bytes.LastIndexByte(chunk[from:at], '\n') + 1
			line, _, _ := bytes.Cut(chunk[start:], []byte("\n"))
			from = start + len(line) + 1
			line = bytes.TrimSuffix(line, []byte("\r"))
			found := p.findInLine(ctx, line)
			if found != nil && !yield(match{start: start, end: start + len(line), at: start + found[0]}) {
				return
			}
		}
	}
}

// nextCandidate returns a place in the next line that may match, or the length of the chunk.
// It keeps the next place of each literal in next, so that no text is searched twice.
func (p *pattern) nextCandidate(chunk []byte, from int, next []int) int {
	if len(p.literals) == 0 {
		return from
	}
	for i, literal := range p.literals {
		if next[i] < from {
			next[i] = literal.find(chunk, from)
		}
	}
	return slices.Min(next)
}

func (p *pattern) findInLine(ctx context.Context, line []byte) []int {
	if len(line) <= longLineBytes {
		return p.regexp.FindIndex(line)
	}
	return p.regexp.FindReaderIndex(interruptible{ctx: ctx, text: bytes.NewReader(line)})
}

// interruptible is text that ends when its context does.
type interruptible struct {
	ctx  context.Context
	text io.RuneReader
}

func (r interruptible) ReadRune() (rune, int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return r.text.ReadRune()
}
