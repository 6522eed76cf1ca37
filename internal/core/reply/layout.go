package reply

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	gfm "github.com/yuin/goldmark/v2/extension/ast"
)

// line is one row of fixed-width text.
type line []span

func (l line) width() int { return ansi.StringWidth(textOf(l)) }

func spaces(n int) span { return span{text: strings.Repeat(" ", max(0, n))} }

// styled returns the spans with a style added.
func styled(spans []span, s style) []span {
	out := slices.Clone(spans)
	for i := range out {
		out[i].style |= s
	}
	return out
}

// wrap breaks text into lines at spaces, and inside a word only if it is wider than a line.
func wrap(spans []span, width int) []line {
	w := wrapper{width: width, lines: []line{nil}}
	for _, s := range spans {
		for text := s.text; text != ""; {
			end := strings.IndexAny(text, " \n")
			if end < 0 {
				end = len(text)
			}
			switch {
			case end > 0:
				w.word = append(w.word, s.with(text[:end]))
			case text[0] == ' ':
				w.place()
				w.gap = append(w.gap, s.with(" "))
			default:
				w.place()
				w.newLine()
			}
			text = text[max(end, 1):]
		}
	}
	w.place()
	return w.lines
}

type wrapper struct {
	width, used int
	lines       []line
	gap, word   line // not yet placed
}

func (w *wrapper) newLine() { w.lines, w.used, w.gap = append(w.lines, nil), 0, nil }

func (w *wrapper) add(width int, spans ...span) {
	w.lines[len(w.lines)-1] = append(w.lines[len(w.lines)-1], spans...)
	w.used += width
}

func (w *wrapper) place() {
	if len(w.word) == 0 {
		return
	}
	size := w.word.width()
	if room := w.width - w.used - len(w.gap); size > room && (size <= w.width || room < w.width/2) && w.used > 0 {
		w.newLine()
	} else if w.used > 0 {
		w.add(len(w.gap), w.gap...)
	}
	if size <= w.width-w.used {
		w.add(size, w.word...)
	} else {
		w.addBroken(w.word)
	}
	w.gap, w.word = w.gap[:0], w.word[:0]
}

// addBroken fills lines to their ends, between any two characters.
func (w *wrapper) addBroken(spans []span) {
	for _, s := range spans {
		for text := s.text; text != ""; {
			cluster, size := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
			if w.used > 0 && w.used+size > w.width {
				w.newLine()
			}
			w.add(size, s.with(cluster))
			text = text[len(cluster):]
		}
	}
}

// layoutTable sets a table in columns, or row under row if those would be too narrow.
// prepare returns what to show for a cell.
func layoutTable(b block, width int, prepare func([]span) []span) []line {
	const gutter, narrowest = " │ ", 10
	rows := make([][][]span, len(b.rows))
	widths := make([]int, len(b.align))
	for y, row := range b.rows {
		for x, cell := range row {
			cell = prepare(cell)
			if y == 0 {
				cell = styled(cell, bold)
			}
			rows[y] = append(rows[y], cell)
			widths[x] = max(widths[x], min(width, line(cell).width()), 1)
		}
	}
	excess := ansi.StringWidth(gutter)*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0; excess-- {
		widest := slices.Index(widths, slices.Max(widths))
		widths[widest]--
		if widths[widest] < narrowest || len(widths) > width {
			return layoutRecords(rows, width)
		}
	}
	var out []line
	for y, row := range rows {
		out = append(out, layoutRow(row, widths, b.align, span{text: gutter, style: faint})...)
		if y == 0 {
			dashes := make([]string, len(widths))
			for x, w := range widths {
				dashes[x] = strings.Repeat("─", w)
			}
			out = append(out, line{{text: strings.Join(dashes, "─┼─"), style: faint}})
		}
	}
	return out
}

func layoutRow(row [][]span, widths []int, align []gfm.Alignment, gutter span) []line {
	cells, height := make([][]line, len(row)), 0
	for x, cell := range row {
		cells[x] = wrap(cell, widths[x])
		height = max(height, len(cells[x]))
	}
	out := make([]line, height)
	for y := range out {
		for x, cell := range cells {
			var text line
			if y < len(cell) {
				text = cell[y]
			}
			free, left := widths[x]-text.width(), 0
			switch align[x] {
			case gfm.AlignRight:
				left = free
			case gfm.AlignCenter:
				left = free / 2
			}
			out[y] = append(append(out[y], spaces(left)), text...)
			if x < len(cells)-1 {
				out[y] = append(out[y], spaces(free-left), gutter)
			}
		}
	}
	return out
}

func layoutRecords(rows [][][]span, width int) []line {
	const mostRepeatedBytes = 64 << 10
	headerBytes := len(textOf(slices.Concat(rows[0]...)))
	var out []line
	for y, row := range rows {
		if len(out) > 0 {
			out = append(out, nil)
		}
		for x, cell := range row {
			// A header is repeated for each row, so a long one stands once, on its own.
			long := len(textOf(rows[0][x])) > 4*width || headerBytes*len(rows) > mostRepeatedBytes
			switch {
			case len(cell) == 0:
			case y > 0 && !long:
				out = append(out, wrap(slices.Concat(rows[0][x], []span{{text: ": "}}, cell), width)...)
			case y > 0 || long || len(rows) == 1:
				out = append(out, wrap(cell, width)...)
			}
		}
	}
	return out
}
