package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	"wintermute/internal/testkit/scripted"
)

// sample is a made-up file, with words that the model must get of it.
type sample struct{ title, name, content, want string }

// documents times a whole turn with one file: read from a workspace, piped to ask, and attached on the web page.
func documents(b *bench) {
	s := b.wintermute("documents", "")
	d := b.serve(s)
	defer d.stop()
	samples := []sample{
		report(30), report(300), ledger(2000), ledger(20_000), slides(30), slides(300),
		photo(4000, 3000), photo(8000, 6000),
	}
	for _, file := range samples {
		write(s.home+"/notes/"+file.name, file.content)
		b.report("turn that reads "+file.title, "ms", b.few(func(int) float64 {
			return b.toolTurn(s, "Read it", "read_file", fmt.Sprintf(`{"path":"notes/%s"}`, file.name), file.want)
		}))
		if b.isTooLongToAttach(s, file) {
			continue
		}
		b.report("  piped to ask", "ms", b.few(func(int) float64 {
			return millis(func() { expect(b.pipe(s, file), answer) })
		}))
		b.report("  attached on the web page", "ms", b.few(func(run int) float64 {
			t := b.openTab(d, fmt.Sprint("attached-", len(file.content), "-", run))
			return millis(func() {
				var upload struct{ ID string }
				d.request(http.MethodPost, "/ui/uploads?name="+file.name, d.session, []byte(file.content), &upload)
				t.send("Read it", upload.ID)
			})
		}))
	}
}

func (b *bench) pipe(s *subject, file sample) string {
	b.model.Play(scripted.InOrder(scripted.Say(answer)))
	cmd := b.command(s, s.ask("Read it")...)
	cmd.Stdin = strings.NewReader(file.content)
	out, _ := cmd.CombinedOutput() // the caller judges the output
	return string(out)
}

func (b *bench) isTooLongToAttach(s *subject, file sample) bool {
	out := b.pipe(s, file)
	if !strings.Contains(out, answer) {
		_, _ = fmt.Fprintf(b.out, "  as an attachment: %.60s\n", out)
	}
	return !strings.Contains(out, answer)
}

const (
	schemas       = "http://schemas.openxmlformats.org/"
	relationships = schemas + "officeDocument/2006/relationships"
)

// officeFile returns a ZIP file of a main part and the parts that it refers to.
// Those are all of one kind, and have the ids r0, r1 and so on.
func officeFile(folder, main, kind string, parts ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	add := func(name, content string) { must(io.WriteString(must(archive.Create(name)), content)) }
	const link = `<Relationship Id="r%d" Type="` + relationships + `/%s" Target="%s"/>`
	list := func(links string) string { return "<Relationships>" + links + "</Relationships>" }
	add("_rels/.rels", list(fmt.Sprintf(link, 0, "officeDocument", folder+"/main.xml")))
	add(folder+"/main.xml", main)
	var links strings.Builder
	for i, part := range parts {
		add(fmt.Sprintf("%s/%d.xml", folder, i), part)
		fmt.Fprintf(&links, link, i, kind, fmt.Sprint(i, ".xml"))
	}
	add(folder+"/_rels/main.xml.rels", list(links.String()))
	check(archive.Close())
	return out.String()
}

// report is a .docx with ten paragraphs on a page, and a style on every sentence as Word leaves it.
func report(pages int) sample {
	var body strings.Builder
	for paragraph := range pages * 10 {
		body.WriteString(`<w:p><w:pPr><w:spacing w:after="120"/><w:jc w:val="both"/></w:pPr>`)
		for i := range 3 {
			fmt.Fprintf(&body, `<w:r><w:rPr><w:rFonts w:ascii="Calibri" w:hAnsi="Calibri"/><w:lang w:val="en-GB"/>`+
				`</w:rPr><w:t xml:space="preserve">%s </w:t></w:r>`, sentence(paragraph*3+i))
		}
		body.WriteString("</w:p>")
	}
	main := `<w:document xmlns:w="` + schemas + `wordprocessingml/2006/main"><w:body>` + body.String() +
		"</w:body></w:document>"
	return sample{fmt.Sprintf("a .docx of %d pages", pages), "report.docx", officeFile("word", main, ""), sentence(1)}
}

// ledger is an .xlsx with a text, three numbers and a formula in each row.
func ledger(rows int) sample {
	var sheet strings.Builder
	for row := 1; row <= rows; row++ {
		fmt.Fprintf(&sheet, `<row r="%d"><c r="A%[1]d" t="inlineStr"><is><t>%.16[2]s</t></is></c>`, row, sentence(row))
		for column := range 3 {
			fmt.Fprintf(&sheet, `<c r="%c%d"><v>%d.5</v></c>`, 'B'+column, row, row*column%997)
		}
		fmt.Fprintf(&sheet, `<c r="E%d"><f>SUM(B%[1]d:D%[1]d)</f><v>%d</v></c></row>`, row, row%997)
	}
	main := `<workbook xmlns:r="` + relationships + `"><sheets><sheet name="Ledger" r:id="r0"/></sheets></workbook>`
	content := officeFile("xl", main, "worksheet", "<worksheet><sheetData>"+sheet.String()+"</sheetData></worksheet>")
	return sample{fmt.Sprintf("an .xlsx of %d rows", rows), "ledger.xlsx", content, sentence(1)[:16]}
}

// slides is a .pptx with six lines on each slide.
func slides(count int) sample {
	var ids strings.Builder
	parts := make([]string, count)
	for i := range parts {
		fmt.Fprintf(&ids, `<sldId r:id="r%d"/>`, i)
		for line := range 6 {
			parts[i] += `<sp><txBody><p><r><rPr lang="en-GB"/><t>` + sentence(i*6+line) + "</t></r></p></txBody></sp>"
		}
		parts[i] = "<sld>" + parts[i] + "</sld>"
	}
	main := `<presentation xmlns:r="` + relationships + `"><sldIdLst>` + ids.String() + "</sldIdLst></presentation>"
	content := officeFile("ppt", main, "slide", parts...)
	return sample{fmt.Sprintf("a .pptx of %d slides", count), "talk.pptx", content, sentence(1)}
}

// photo is a JPEG of a gradient with a camera's noise.
func photo(width, height int) sample {
	picture := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	noise := rand.NewPCG(1, 1)
	for i := range picture.Y {
		picture.Y[i] = byte((i%width+i/width)/64) + byte(noise.Uint64()>>60) //nolint:gosec // under 256
	}
	var out bytes.Buffer
	check(jpeg.Encode(&out, picture, &jpeg.Options{Quality: 85}))
	return sample{fmt.Sprintf("a photo of %d megapixels", width*height/1e6), "photo.jpg", out.String(), ""}
}
