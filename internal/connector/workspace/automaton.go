package workspace

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds an automaton's memory. Past it, every line may match.
const maxStates = 2000

// automaton finds the lines that a pattern may match, at one table look-up for each byte.
// It takes assertions such as ^ and \b to hold everywhere, so it can err, but only towards yes.
// Its states are sets of the program's instructions, and are made as the text needs them.
type automaton struct {
	program *syntax.Prog
	sets    [][]uint32
	ids     map[string]int32
	// ascii holds the next state at state+byte, and other does so for the remaining characters.
	// A state is the offset of its row. Row 0 is not used, so that 0 means "not yet known".
	ascii []int32
	other map[[2]int32]int32
	start int32
}

const (
	rowSize  = 256
	mayMatch = -1
)

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, sets: [][]uint32{nil}, ids: map[string]int32{}, ascii: make([]int32, rowSize), other: map[[2]int32]int32{}}
	a.start = a.state(nil)
	return a
}

// find returns a place in the first line that may match, or -1.
func (a *automaton) find(text []byte) int {
	state, table := a.start, a.ascii
	if state == mayMatch {
		return 0
	}
	for i := 0; i < len(text); i++ {
		if next := table[int(state)+int(text[i])]; next > 0 {
			state = next
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if state = a.step(state, r); state == mayMatch {
			return i
		}
		table = a.ascii
		i += size - 1
	}
	return -1
}

func (a *automaton) step(state int32, r rune) int32 {
	if next, known := a.other[[2]int32{state, r}]; known {
		return next
	}
	var reached []uint32
	for _, pc := range a.sets[state/rowSize] {
		if inst := &a.program.Inst[pc]; r != '\n' && inst.MatchRune(r) {
			reached = append(reached, inst.Out)
		}
	}
	next := a.state(reached)
	if r < utf8.RuneSelf && next != mayMatch {
		a.ascii[state+r] = next
	} else if len(a.other) < maxStates*rowSize {
		a.other[[2]int32{state, r}] = next
	}
	return next
}

// state returns the state in which the given instructions are next, along with a fresh start.
func (a *automaton) state(pending []uint32) int32 {
	if len(a.sets) > maxStates {
		return mayMatch
	}
	var set []uint32
	seen := make([]bool, len(a.program.Inst))
	for pending = append(pending, uint32(a.program.Start)); len(pending) > 0; { //nolint:gosec // an index into the program
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return mayMatch
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstFail:
		default:
			set = append(set, pc)
		}
	}
	slices.Sort(set)
	key := fmt.Sprint(set)
	if a.ids[key] == 0 {
		a.ids[key] = int32(len(a.ascii)) //nolint:gosec // at most maxStates rows
		a.sets, a.ascii = append(a.sets, set), append(a.ascii, make([]int32, rowSize)...)
	}
	return a.ids[key]
}
