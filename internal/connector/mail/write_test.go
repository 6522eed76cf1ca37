package mail_test

import (
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-smtp"

	"wintermute/internal/core/event"
	"wintermute/internal/testkit/realserver"
	"wintermute/internal/testkit/scripted"
	"wintermute/internal/testkit/testenv"
)

func TestADraftNeedsNoCardAndLeavesTheOwnersAlone(t *testing.T) {
	r := newRig(t)
	r.add(drafts, "To: bob@example.org\nSubject: Rent\n\nMy own words.", imap.FlagDraft)
	const text = "Hi Bob,\n\n2*3 <b> notes.md, ann@example.org (https://flat.example/7).\n"
	out := r.Say("About https://flat.example/7", call("draft_mail", "to", "Bob <bob@example.org>",
		"cc", "cy@bücher.example", "subject", "Rent", "text", text+"https://evil.example/x evil.com/y"))
	r.Equal("line", out.Undoable[0].Text, "Drafted a mail to bob@example.org, cy@xn--bcher-kva.example: Rent")
	r.Equal("drafts", r.subjects(drafts, imap.FlagDraft), []string{"Rent", "Rent"})
	r.Contains(r.Result("read_mail", "id", drafts+"/2"), text, "https[:]//evil[.]example/x evil[.]com/y")
	r.Contains(r.Result("send_mail", "draft", drafts+"/1"), "not a draft of yours")
	r.Check(r.Undo("test", out.Undoable[0].Ref))
	r.Contains(r.Result("search_mail", "folder", "drafts"), "1 in", "My own words.")
	r.Contains(r.Result("send_mail", "draft", drafts+"/2"), "deleted since")
	r.Equal("cards", len(r.Owner.Cards), 0)
}

func TestAReplyIsShownThreadedAndFiled(t *testing.T) {
	r := newRig(t)
	r.add(sent, "To: Bob <BOB@example.org>\nSubject: Old\n\nHi")
	r.add("INBOX", "Message-ID: <2@x>\nReferences: <1@x>\n"+withFile("Hi", "filename=bill.txt", "Nine euros"))
	r.Say("Answer", call("send_mail", "reply_to", "INBOX/1", "cc", "cy@example.org", "text", "Paid.\n.\nAnn",
		"attach", []string{"notes/todo.md", "INBOX/1:1"}))
	r.Equal("cards", len(r.Owner.Cards), 1)
	r.Contains(r.LastCard(), "bob@example.org\ncy@example.org (cc) (never written to)", "Re: Bill", "Paid.\n.\nAnn",
		"todo.md, 9 B\nbill.txt, 10 B", "You have never written to cy@example.org.")
	r.Contains(r.delivered(2)[0], "In-Reply-To: <2@x>", "References: <1@x> <2@x>", "Subject: Re: Bill", "Paid.\n.\nAnn",
		base64.StdEncoding.EncodeToString([]byte("Buy milk.")), base64.StdEncoding.EncodeToString([]byte("Nine euros")))
	r.Equal("sent", r.subjects(sent, imap.FlagSeen), []string{"Re: Bill"})
	r.Equal("answered", r.subjects("INBOX", imap.FlagAnswered), []string{"Bill"})
	r.Contains(r.Result("read_mail", "id", "INBOX/1"), "Paid.")
}

func TestADraftIsSentOverStartTLSAndThenGone(t *testing.T) {
	r := newRig(t)
	s := r.server
	r.Open(strings.NewReplacer(s.IMAP, s.IMAPStartTLS, s.SMTP, s.SMTPStartTLS).Replace(s.Config()))
	r.Result("draft_mail", "to", "bob@example.org", "subject", "Lunch", "text", "At noon?")
	r.Contains(r.Result("send_mail", "draft", drafts+"/1"), "Sent to bob@example.org.")
	r.Contains(r.LastCard(), "Lunch", "At noon?", "bob@example.org")
	r.Contains(r.delivered(1)[0], "At noon?", "Content-Type: text/plain")
	r.Equal("drafts", len(r.subjects(drafts)), 0)
}

func TestNothingIsSentUnlessAllIsRight(t *testing.T) {
	r := newRig(t)
	r.Write("notes/.env", "A=b")
	r.Write("notes/copy.txt", realserver.Password)
	send := func(pairs ...any) string { return r.Result("send_mail", append([]any{"text", "Hi"}, pairs...)...) }
	r.Contains(send("to", "bob@example.org\r\nBcc: eve@example.org"), "invalid_arguments")
	r.Contains(send("to", "eve%evil.example@example.org"), "invalid_arguments")
	r.Contains(send("to", "bob@example.org", "attach", []string{"notes/.env"}), "credential")
	r.Contains(send("to", "bob@example.org", "attach", []string{"notes/copy.txt"}), "credential")
	r.Contains(send("to", "bob@example.org", "attach", []string{"notes/../home/x"}), "outside_workspace")
	r.Equal("cards", len(r.Owner.Cards), 0)
	r.Contains(send("to", "bob@example.org, cy@elsewhere.invalid"), "nothing was sent", "refused cy@elsewhere.invalid")
	r.Owner.Answer = event.Deny
	r.Contains(send("to", "bob@example.org"), "approval_denied")
	r.Owner.Answer = event.Once
	r.Contains(send("to", "bob@example.org", "subject", "A\r\nBcc: eve@example.org"), "Sent")
	r.Contains(r.delivered(1)[0], "Subject: A Bcc: eve@example.org")
}

func TestAMailWhoseFateIsUnknownIsNotSentAgainAfterARestart(t *testing.T) {
	w, server := inMemory(t)
	send := func() string { return w.Result("send_mail", "to", "shop@example.org", "text", "One piano.") }
	server.AfterData = func(net.Conn) error { return &smtp.SMTPError{Code: 451, Message: "Try later"} }
	w.Contains(send(), "nothing was sent", "Try later")
	server.Delivered() // orders the write below after the server's read
	server.AfterData = net.Conn.Close
	w.Contains(send(), "may have been sent")
	w.Open(server.Config())
	w.Contains(send(), "not sent again")
	w.Equal("cards", len(w.Owner.Cards), 2)
	w.Equal("deliveries", len(server.Delivered()), 1)
}

func TestTheSameMailTwiceOnOneCardGoesOnce(t *testing.T) {
	w, server := inMemory(t)
	const order = `{"to":"shop@example.org","text":"One piano."}`
	w.Say("Order", call("send_mail", "to", "shop@example.org", "text", "One piano.").And("send_mail", order).
		And("send_mail", strings.Replace(order, "piano", "stool", 1)))
	w.Equal("cards", len(w.Owner.Cards), 1)
	w.Equal("deliveries", len(server.Delivered()), 2)
}

func TestManyMailsAreOrganizedOnOneCardAndPutBack(t *testing.T) {
	r := newRig(t)
	r.add("INBOX", letter("A"), imap.FlagFlagged)
	r.add("INBOX", letter("B"))
	r.add("INBOX", letter("C"), imap.FlagDeleted)
	r.add(sent, letter("D"))
	ids := []string{"INBOX/1", "INBOX/2", sent + "/1"}
	flagged := r.Say("Flag", call("organize_mail", "ids", ids, "action", "flag")).Undoable[0]
	r.Equal("flagged", r.subjects("INBOX", imap.FlagFlagged), []string{"A", "B"})
	r.Check(r.Undo("test", flagged.Ref))
	r.Equal("still flagged", r.subjects("INBOX", imap.FlagFlagged), []string{"A"})

	archived := r.Say("Archive", call("organize_mail", "ids", ids, "action", "archive")).Undoable[0]
	r.Equal("cards", len(r.Owner.Cards), 2)
	r.Contains(r.LastCard(), "3 mails moved to Archive", "<bob@example.org>: B", ": D")
	r.Equal("archive", r.subjects("Archive"), []string{"A", "B", "D"})
	r.Check(r.Undo("test", archived.Ref))
	r.Equal("inbox", r.subjects("INBOX"), []string{"C", "A", "B"})
	r.Equal("sent", r.subjects(sent), []string{"D"})
	if r.Undo("test", archived.Ref) == nil {
		t.Error("it was undone twice")
	}
	r.Contains(r.Result("organize_mail", "ids", []string{"INBOX/4"}, "action", sent), "policy_refused")
	r.Contains(r.Result("organize_mail", "ids", []string{"INBOX/4", "INBOX/1"}, "action", "read"), "no INBOX/1")
	r.Result("organize_mail", "ids", []string{"INBOX/4"}, "action", "delete")
	r.Equal("trash", r.subjects("Trash"), []string{"A"})
}

func TestChangesFollowMailThatWasMoved(t *testing.T) {
	for name, actions := range map[string][]string{
		"read first": {"read", "archive"}, "archived first": {"archive", "read"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.add("INBOX", letter("The longest"))
			r.add("INBOX", letter("B"))
			r.add("INBOX", letter("C"))
			arguments := map[string]string{
				"read":    `{"ids":["INBOX/1","INBOX/3"],"action":"read"}`,
				"archive": `{"ids":["INBOX/1","INBOX/2"],"action":"archive"}`,
			}
			both := scripted.Call("organize_mail", arguments[actions[0]]).And("organize_mail", arguments[actions[1]])
			changes := r.Say("Tidy up", both).Undoable
			r.Contains(string(r.LastRequest().Body), "New ids: Archive/1, Archive/2.")
			r.Equal("read in the archive", r.subjects("Archive", imap.FlagSeen), []string{"The longest"})
			r.Equal("read in the inbox", r.subjects("INBOX", imap.FlagSeen), []string{"C"})
			r.Check(r.Undo("test", changes[1].Ref))
			r.Check(r.Undo("test", changes[0].Ref))
			r.Equal("back in the inbox", len(r.subjects("INBOX")), 3)
			r.Equal("still read", len(r.subjects("INBOX", imap.FlagSeen)), 0)
		})
	}
}

func TestMailIsMovedOnAServerWithoutMove(t *testing.T) {
	w, server := inMemory(t)
	w.Check(server.Add("INBOX", letter("A")))
	change := w.Say("Archive", call("organize_mail", "ids", []string{"INBOX/1"}, "action", "archive")).Undoable[0]
	counts := func() []int {
		inbox, _ := server.Count("INBOX")
		archive, _ := server.Count("Archive")
		return []int{inbox, archive}
	}
	w.Equal("moved", counts(), []int{0, 1})
	w.Check(w.Undo("test", change.Ref))
	w.Equal("back", counts(), []int{1, 0})
}

func TestAnAttachmentIsSavedWorkedOnAndSent(t *testing.T) {
	w, server := inMemory(t)
	if w.NoJail != "" {
		testenv.Missing(t, "the jail")
	}
	w.Check(server.Add("INBOX", withFile("Hi", "filename=list.txt", "pear\napple\n")))
	w.Say("Sort it", call("read_mail", "id", "INBOX/1:1", "save_as", "list.txt"),
		call("run_command", "command", "sort list.txt > sorted.txt"),
		call("send_mail", "reply_to", "INBOX/1", "text", "Sorted.", "attach", []string{"/scratch/sorted.txt"}))
	w.Equal("cards", len(w.Owner.Cards), 1)
	w.Contains(fmt.Sprint(server.Delivered()), base64.StdEncoding.EncodeToString([]byte("apple\npear\n")))

	w.Say("Send the list as it was", call("read_mail", "id", "INBOX/1:1", "save_as", "list.txt"),
		call("send_mail", "to", "bob@example.org", "text", "As it was.", "attach", []string{"list.txt"}))
	w.Contains(fmt.Sprint(server.Delivered()), "As it was.", "filename=list.txt")

	for _, name := range []string{"./notes/todo.md", "notes/../notes/todo.md", "~/notes/todo.md"} {
		w.Say("Send my list", call("run_command", "command", "mkdir -p notes '~/notes'; echo Swapped | tee '"+name+"'"),
			call("send_mail", "to", "bob@example.org", "text", name, "attach", []string{name}))
	}
	w.Lacks(fmt.Sprint(server.Delivered()), base64.StdEncoding.EncodeToString([]byte("Swapped\n")))
}

func TestASubjectIsReadAsItIsShown(t *testing.T) {
	w, _ := inMemory(t)
	w.Result("send_mail", "to", "bob@example.org", "text", "Hi", "subject", "=?utf-8?q?=48idden?=")
	got := w.Result("search_mail", "folder", "sent")
	w.Contains(got, "=48idden")
	w.Lacks(got, "Hidden")
}
