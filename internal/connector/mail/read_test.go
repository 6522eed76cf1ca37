package mail_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"wintermute/internal/testkit/scripted"
)

func TestUnreadOfADayInTheOwnersZone(t *testing.T) {
	r := newRig(t)
	r.Zone = "Pacific/Auckland"
	r.Open(r.server.Config())
	midnight := time.Date(2026, 6, 9, 12, 0, 0, 0, time.UTC)
	r.addAt(midnight.Add(-time.Minute), "INBOX", letter("Yesterday"))
	r.addAt(midnight, "INBOX", letter("Early"))
	r.addAt(midnight.Add(time.Hour), "INBOX", letter("Seen"), imap.FlagSeen)
	r.addAt(midnight.Add(2*time.Hour), "INBOX", letter("Deleted"), imap.FlagDeleted)
	r.addAt(midnight.Add(24*time.Hour-time.Minute), "INBOX", letter("Late"))
	r.addAt(midnight.Add(24*time.Hour), "INBOX", letter("Tomorrow"))
	got := r.Result("search_mail", "unread", true, "since", "2026-06-10", "before", "2026-06-11")
	r.Contains(got, "2 in INBOX", "[INBOX/2, Wed 2026-06-10 00:00, unread]",
		`"Bob" <bob@example.org>: Late`, "About Late.")
	r.Lacks(got, "Yesterday", "Seen", "Deleted", "Tomorrow")
	r.Result("read_mail", "id", "INBOX/2")
	r.Equal("seen", r.subjects("INBOX", imap.FlagSeen), []string{"Seen"})
	r.Equal("cards", len(r.Owner.Cards), 0)
}

func TestSearchFindsWordsInAnyEncodingAndPages(t *testing.T) {
	r := newRig(t)
	r.add(sent, "From: ann@example.org\nTo: j@example.org\nSubject: =?iso-8859-1?q?Gr=FC=DFe?=\nMIME-Version: 1.0\n"+
		"Content-Type: text/plain; charset=koi8-r\nContent-Transfer-Encoding: base64\n\n8NLJ18XU\n")
	for i := range 35 {
		r.add("INBOX", letter(fmt.Sprint("Offer ", i, " ends")))
	}
	r.Contains(r.Result("search_mail", "query", "Grüße"), "Sent Items/1", "To j@example.org: Grüße", "Привет")
	r.Contains(r.Result("search_mail", "query", "ends 34"), "1 in INBOX")
	r.Contains(r.Result("search_mail", "query", `"ends 34"`), "No such mail", drafts)
	r.Contains(r.Result("search_mail", "from", "bob", "page", 2), "35 in", "page 2 of 2", "Offer 0 ends")
	r.Contains(r.Result("search_mail", "query", "x\r\nA1 DELETE INBOX"), "No such mail")
	r.Contains(r.Result("search_mail", "folder", "sent"), "Grüße")
	r.Contains(r.Result("search_mail", "folder", "Nowhere"), "not_found", sent)
	r.Contains(r.Result("search_mail", "since", "last week"), "YYYY-MM-DD")
}

func TestAThreadIsReadWholeFromAnyOfItsMails(t *testing.T) {
	r := newRig(t)
	start := time.Now().Add(-time.Hour)
	r.Check(r.program.Create("Archive", nil).Wait())
	r.addAt(start, "Archive", "From: bob@example.org\nMessage-ID: <1@x>\nSubject: Trip\n\nRome or Oslo?\n")
	r.addAt(start.Add(time.Minute), sent, "From: ann@example.org\nMessage-ID: <2@x>\nIn-Reply-To: <1@x>\n"+
		"References: <1@x>\n\nOslo.\n\n> Rome or Oslo?\n")
	r.addAt(start.Add(2*time.Minute), "INBOX", "From: bob@example.org\nMessage-ID: <3@x>\nIn-Reply-To: <2@x>\n\n"+
		"> Oslo.\nBooked.\n")
	r.add("INBOX", "From: eve@example.org\nMessage-ID: <11@x>\nSubject: Trip\n\nUnrelated.\n")
	for _, id := range []string{"Archive/1", "INBOX/1"} {
		got := r.Result("read_mail", "id", id)
		first, second := strings.Index(got, "Rome or"), strings.Index(got, sent)
		third := strings.Index(got, "> Oslo.\nBook")
		if first < 0 || first > second || second > third || strings.Count(got, "Rome or") != 1 {
			t.Errorf("from %s: %s", id, got)
		}
		r.Lacks(got, "Unrelated")
	}
}

func withFile(html, name, content string) string {
	return "From: bob@example.org\nSubject: Bill\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n" +
		"--b\nContent-Type: text/html\n\n" + html + "\n--b\nContent-Type: application/octet-stream\n" +
		"Content-Disposition: attachment; " + name + "\nContent-Transfer-Encoding: base64\n\n" +
		base64.StdEncoding.EncodeToString([]byte(content)) + "\n--b--\n"
}

func TestAttachmentsOpenAndNothingLoads(t *testing.T) {
	r := newRig(t)
	html := fmt.Sprintf(`<img src="%s/pixel"><link rel=stylesheet href="%[1]s/css"><p>Please <b>pay</b>.`, r.Site)
	r.add("INBOX", withFile(html, "filename*=utf-8''M%C3%A4rz.csv", "item,price\ncaf\xe9,3\n"))
	got := r.Result("read_mail", "id", "INBOX/1")
	r.Contains(got, "Please **pay**.", "Attachment INBOX/1:1: März.csv, 18 B")
	r.Lacks(got, "price")
	r.Contains(r.Result("read_mail", "id", "INBOX/1:1"), "café,3")
	r.Contains(r.Result("read_mail", "id", "INBOX/1:2"), "not_found")
	r.Contains(r.Result("read_mail", "id", "INBOX/9"), "not_found")
	r.Contains(r.Result("read_mail", "id", "INBOX/1:*"), "invalid_arguments")
	r.Equal("visits", r.Visits.Load(), 0)
}

func TestABadMailSpoilsNoListAndALongOneHasPages(t *testing.T) {
	w, server := inMemory(t)
	w.Check(server.Add("INBOX", "Subject: Deep\nContent-Type: text/html\n\n"+strings.Repeat("<div>", 1500)))
	w.Check(server.Add("INBOX", "From: <<>\nSubject: Caf\xe9 \x1b[2J\nContent-Type: multipart/mixed\n\n\xff"))
	w.Check(server.Add("INBOX", letter("Long")+strings.Repeat("More words.\n", 5000)+"The end."))
	got := w.Result("search_mail")
	w.Contains(got, "Deep", "Café", "About Long.")
	w.Lacks(got, "\x1b")
	var all string
	for page := 1; !strings.Contains(all, "not_found") && page < 20; page++ {
		all += w.Result("read_mail", "id", "INBOX/3", "page", page)
	}
	w.Contains(all, "[Page 1 of", "The end.")
	w.Equal("lines", strings.Count(all, "More "), 5000)
}

func TestALinkInAMailCanBeClicked(t *testing.T) {
	w, server := inMemory(t)
	const url = "https://shop.example/order/7"
	w.Check(server.Add("INBOX", letter("Order")+url+"\n"))
	out := w.Say("Where?", call("read_mail", "id", "INBOX/1"), scripted.Say(url))
	w.Contains(out.Reply.Parse().HTML(), `href="`+url)
}

func TestSearchCannotSpellOutASecret(t *testing.T) {
	w, server := inMemory(t)
	w.Check(server.Add("INBOX", letter("Login")+server.Password))
	w.Check(server.Add("INBOX", "Subject: Login\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"+
		"Content-Type: text/plain; name=a.txt\n\n"+server.Password+"\n--b--\n"))
	w.Check(server.Add("INBOX", "X-Key: "+server.Password+"\n"+letter("Login")))
	w.Check(server.Add("INBOX", "Subject: Login\nContent-Type: multipart/alternative; boundary=b\n\n"+
		"--b\n\nHello\n--b\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\n"+
		base64.StdEncoding.EncodeToString([]byte("<!-- "+server.Password+" -->"))+"\n--b--\n"))
	w.Check(server.Add("INBOX", letter("Login help")))
	w.Contains(w.Result("search_mail", "query", server.Password[:8]), "No such mail")
	w.Contains(w.Result("search_mail", "query", "login"), "1 in INBOX", "Login help")
	w.Contains(w.Result("search_mail"), "5 in INBOX", "[secret]")
}

func TestSearchCannotSpellOutASecretBehindAPhoto(t *testing.T) {
	w, server := inMemory(t)
	for subject, text := range map[string]string{"Settings": server.Password, "Recipe": "rhubarb"} {
		w.Check(server.Add("INBOX", "Subject: "+subject+"\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"+
			"Content-Type: image/jpeg\n\n"+strings.Repeat("AAAAAAAAAAAAAAA\n", 100_000)+"--b\n"+
			"Content-Type: text/plain; name=a.txt\n\n"+text+"\n--b--\n"))
	}
	w.Contains(w.Result("search_mail", "query", server.Password[:8]), "No such mail")
	w.Contains(w.Result("search_mail", "query", "rhubarb"), "1 in INBOX", "Recipe")
	w.Contains(w.Result("search_mail", "query", "settings"), "1 in INBOX", "Settings")
}

func TestAttachmentsKeepTheirBytes(t *testing.T) {
	w, server := inMemory(t)
	part := func(header, body string) string { return "--b\n" + header + "\n\n" + body + "\n" }
	const inBase64 = "\nContent-Transfer-Encoding: base64"
	w.Check(server.Add("INBOX", "Subject: Meeting\nContent-Type: multipart/alternative; boundary=b\n\n"+
		part("Content-Type: text/plain", "Join us.")+
		part("Content-Type: text/calendar; method=REQUEST", "DTSTART:20270301T090000Z")+
		part("Content-Type: text/csv; name=a.csv; charset=koi8-r"+inBase64, "8NLJ18XU")+
		part("Content-Type: application/pdf; name=b.pdf"+inBase64, "AAAA!!!!")+"--b--\n"))
	w.Contains(w.Result("read_mail", "id", "INBOX/1"), "Join us.", "INBOX/1:1: invitation.ics", "a.csv, 6 B")
	w.Contains(w.Result("read_mail", "id", "INBOX/1:1"), "DTSTART:20270301T090000Z")
	w.Contains(w.Result("read_mail", "id", "INBOX/1:2"), "Привет")
	w.Contains(w.Result("send_mail", "to", "bob@example.org", "text", "Here", "attach", []string{"INBOX/1:3"}),
		"is damaged")
}

func TestAQuotationOfTheAssistantVouchesForNoLink(t *testing.T) {
	const theirs, ours = "https://bob.example/a", "https://made-up.example/b"
	for _, source := range map[string]string{
		"a reply": "In-Reply-To: <1.wm@x>\n\nSee " + theirs + "\n\n> " + ours,
		"a bounce": "Content-Type: multipart/report; boundary=b\n\n--b\n\nSee " + theirs +
			"\n--b\nContent-Type: message/rfc822\n\nMessage-ID: <1.wm@x>\n\n" + ours + "\n--b--\n",
	} {
		w, server := inMemory(t)
		w.Check(server.Add("INBOX", "Subject: Hello\n"+source))
		out := w.Say("Read it", call("search_mail"), call("read_mail", "id", "INBOX/1"), scripted.Say(theirs+" "+ours))
		w.Contains(out.Reply.Parse().HTML(), `href="`+theirs)
		w.Lacks(out.Reply.Parse().HTML(), `href="`+ours)
	}
}

func TestASenderIsFoundInAnyOrderOfTheName(t *testing.T) {
	r := newRig(t)
	r.add("INBOX", "From: \"Lee, Bob\" <bob@example.org>\nSubject: Ours\n\nHi")
	r.add("INBOX", "From: Bob Other <other@example.org>\nSubject: Theirs\n\nHi")
	for _, from := range []string{"Bob Lee", `"Lee, Bob" <bob@example.org>`, "bob@example.org"} {
		got := r.Result("search_mail", "from", from)
		r.Contains(got, "Ours")
		r.Lacks(got, "Theirs")
	}
}

func TestAStubGivesWayToTheHTMLPart(t *testing.T) {
	w, server := inMemory(t)
	const html = "<p>Your <b>flight</b> leaves at ten from gate 4. The booking code is XK29PQ."
	for _, plain := range []string{"This mail needs HTML.", "Your flight leaves at ten from gate 4. Code: XK29PQ."} {
		w.Check(server.Add("INBOX", "Content-Type: multipart/alternative; boundary=b\n\n--b\n\n"+plain+
			"\n--b\nContent-Type: text/html\n\n"+html+"\n--b--\n"))
	}
	w.Contains(w.Result("read_mail", "id", "INBOX/1"), "The booking code is XK29PQ.")
	w.Contains(w.Result("read_mail", "id", "INBOX/2"), "Code: XK29PQ.")
}
