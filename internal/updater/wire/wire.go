// Package wire is what the updater and its clients agree on: paths, the signature and the answers.
package wire

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"time"
)

// The paths.
const (
	HealthPath  = "/healthz"
	VersionPath = "/version"
	DryRunPath  = "/update/dry-run"
	UpdatePath  = "/update"
)

// The headers of a signed request.
const (
	SignatureHeader = "X-Updater-Signature"
	TimestampHeader = "X-Updater-Timestamp"
	NonceHeader     = "X-Updater-Nonce"
)

// MAC returns the signature of a request, before it is written in hex.
func MAC(token, method, path, timestamp, nonce string) []byte {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(method + "\n" + path + "\n" + timestamp + "\n" + nonce))
	return mac.Sum(nil)
}

// Sign returns the headers for one request.
func Sign(token, method, path string, now time.Time) http.Header {
	timestamp, nonce := strconv.FormatInt(now.Unix(), 10), rand.Text()
	return http.Header{
		TimestampHeader: {timestamp},
		NonceHeader:     {nonce},
		SignatureHeader: {hex.EncodeToString(MAC(token, method, path, timestamp, nonce))},
	}
}

// Version answers GET /version.
type Version struct {
	// Commit is what is deployed. During an update it is still the commit before.
	Commit   string   `json:"commit"`
	Remote   string   `json:"remote"`
	Branch   string   `json:"branch"`
	Updating bool     `json:"updating"`
	Last     *Outcome `json:"last_update,omitempty"`
}

// Result is how an update ended.
type Result string

// The results.
const (
	Deployed Result = "deployed"
	// RolledBack means that the commit before runs again.
	RolledBack Result = "rolled_back"
	// Unchanged means that the update failed before it touched the tree or a container.
	Unchanged Result = "unchanged"
	// Failed means that the rollback failed too, so the services may be down.
	Failed Result = "failed"
)

// Outcome is one update. POST /update answers with its ID.
type Outcome struct {
	ID       string    `json:"id"`
	Result   Result    `json:"result,omitempty"`
	From     string    `json:"from,omitempty"`
	To       string    `json:"to,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Finished time.Time `json:"finished,omitzero"`
}

// DryRun answers POST /update/dry-run.
type DryRun struct {
	Current string `json:"current"`
	Target  string `json:"target"`
	// Commits are the newest of the Added commits that an update would bring.
	Commits []Commit `json:"commits"`
	Added   int      `json:"added"`
	// Dropped counts the deployed commits that the branch no longer holds.
	Dropped int `json:"dropped"`
}

// Commit is a line of the log.
type Commit struct {
	ID      string `json:"id"`
	Author  string `json:"author"`
	Subject string `json:"subject"`
}

// Problem is the body of every answer that is not a success.
type Problem struct {
	Error string `json:"error"`
}
