package broker

import (
	"testing"

	"wintermute/internal/model/scripted"
	"wintermute/internal/policy"
)

func TestACorrectionKeepsRequestsValid(t *testing.T) {
	bothAPIs(t, func(t *testing.T, api string) {
		think := func(r scripted.Reply) scripted.Reply { r.Thinking = "Hm."; return r }
		invented := think(scripted.Say("It is abc1234."))
		r := newRig(t, api, "[limits]\nrounds_per_turn = 3", scripted.InOrder(
			think(scripted.Call("look", `{"a":"1"}`)), invented, think(scripted.Call("look", `{"a":"2"}`)), invented))
		equal(t, "after a look", r.say("Which?").Raw, "It is abc1234 [unverified].")

		r.server.Play(scripted.InOrder(scripted.Call("look", `{"a":"1"}`), scripted.Call("look", `{"a":"2"}`), scripted.Call("look", `{"a":"3"}`),
			invented, scripted.Say("I do not know.")))
		equal(t, "out of rounds", r.say("Which?").Raw, "I do not know.")
		equal(t, "rejected requests", len(r.server.Rejected()), 0)

		r.server.Play(scripted.InOrder(invented))
		req := r.request("pipeline", "Which?")
		req.Agent.Class = policy.Worker
		out, err := r.Turn(t.Context(), req)
		check(t, err)
		equal(t, "a reply for a program", out.Raw, invented.Text)
	})
}
