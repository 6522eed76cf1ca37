package supply

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
	"golang.org/x/sync/errgroup"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/plain"
	"wintermute/internal/pipeline/scan"
)

const (
	publicOSV = "https://api.osv.dev"
	// maxBatch is how many queries OSV takes at once.
	maxBatch = 1000
	// osvTime bounds one request. OSV works on a batch for up to 35 seconds before it answers with a first page.
	osvTime = 45 * time.Second
	// maxRequests bounds the batches and pages of one review.
	maxRequests = 100
	// highScore is where CVSS's "high" starts.
	highScore = 7
)

// query asks for the advisories of one version.
type query struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Version   string `json:"version"`
	PageToken string `json:"page_token,omitempty"`
}

func queryFor(d *Dependency, version string) query {
	// OSV writes Go's versions without their v.
	q := query{Version: strings.TrimPrefix(version, "v")}
	q.Package.Ecosystem, q.Package.Name = d.language.Facts().Ecosystem, d.Name
	return q
}

// advisory is part of a record in the OSV schema.
type advisory struct {
	ID, Summary, Withdrawn string
	Aliases                []string
	Severity               []struct{ Score string }
	Affected               []struct {
		Package  struct{ Name string }
		Severity []struct{ Score string }
		Ranges   []struct{ Events []struct{ Fixed string } }
	}
	Database struct{ Severity any } `json:"database_specific"`
}

// isHigh goes by the database's own rating, or else by CVSS. A report of malware has neither.
func (a *advisory) isHigh() bool {
	if rating, ok := a.Database.Severity.(string); ok {
		return slices.Contains([]string{"HIGH", "CRITICAL"}, strings.ToUpper(rating))
	}
	scores := slices.Clone(a.Severity)
	for _, affected := range a.Affected {
		scores = append(scores, affected.Severity...)
	}
	for _, s := range scores {
		// The base score of version 3.0 is that of 3.1, but for rounding.
		v3, err := cvss31.ParseVector(strings.Replace(s.Score, "CVSS:3.0/", "CVSS:3.1/", 1))
		if err == nil && v3.BaseScore() >= highScore {
			return true
		}
		if v4, err := cvss40.ParseVector(s.Score); err == nil && v4.Score() >= highScore {
			return true
		}
	}
	return strings.HasPrefix(a.ID, "MAL-")
}

func (a *advisory) fix(name string) string {
	var fixed []string
	for _, affected := range a.Affected {
		for _, r := range affected.Ranges {
			for _, event := range r.Events {
				if event.Fixed != "" && strings.EqualFold(affected.Package.Name, name) {
					fixed = append(fixed, event.Fixed)
				}
			}
		}
	}
	if fixed == nil {
		return "Use a version that " + a.ID + " does not cover, or do without the package."
	}
	return "Use a version with the fix: " + strings.Join(fixed, ", ")
}

// askOSV adds a finding for each advisory of a dependency. A high one blocks, unless the base's version has it too.
func (r *Result) askOSV(ctx context.Context, osv *egress.Service, public []*Dependency) {
	var exact []*Dependency
	var queries []query
	for _, d := range public {
		if d.listed.Version == "" {
			d.Unchecked = "no exact version, so no advisories"
			continue
		}
		exact = append(exact, d)
		queries = append(queries, queryFor(d, d.Version))
		for _, old := range d.old {
			if old.Version != "" {
				queries = append(queries, queryFor(d, old.Version))
			}
		}
	}
	ids, err := advisoryIDs(ctx, osv, queries)
	if err != nil {
		r.giveUp(exact, osv.Host(), err)
		return
	}
	var wanted []string
	for _, d := range exact {
		wanted = append(wanted, ids[queryFor(d, d.Version)]...)
	}
	records, err := advisories(ctx, osv, wanted)
	var unread []*Dependency
	for _, d := range exact {
		var found []*advisory
		for _, id := range ids[queryFor(d, d.Version)] {
			found = append(found, records[id])
		}
		if slices.Contains(found, nil) {
			unread = append(unread, d)
		}
		r.report(d, found, func(id string) bool {
			return slices.ContainsFunc(d.old, func(e entry) bool {
				return slices.Contains(ids[queryFor(d, e.Version)], id)
			})
		})
	}
	r.giveUp(unread, osv.Host(), err)
}

// report adds a finding for each flaw, which several databases may know under their own names.
func (r *Result) report(d *Dependency, found []*advisory, baseHas func(id string) bool) {
	found = slices.DeleteFunc(found, func(a *advisory) bool { return a == nil || a.Withdrawn != "" })
	var reported []string
	for _, high := range []bool{true, false} {
		for _, a := range found {
			names := append([]string{a.ID}, a.Aliases...)
			if a.isHigh() != high || slices.Contains(reported, a.ID) {
				continue
			}
			reported = append(reported, names...)
			f := scan.Finding{
				Tool: "dependencies", Rule: "known-advisory", Severity: scan.Low, File: d.File,
				Message: d.String() + " has " + a.ID + ": " + plain.Line(cmp.Or(a.Summary, "see its record"), 200),
				Code:    d.String() + " " + a.ID, Fix: a.fix(d.Name),
			}
			if baseHas(a.ID) {
				f.Message += " (so has the base's version)"
			} else if high {
				//drill:advisory skip
				f.Severity = scan.High
			}
			r.Findings = append(r.Findings, f)
		}
	}
}

// advisoryIDs follows POST /v1/querybatch through all of its pages.
func advisoryIDs(ctx context.Context, osv *egress.Service, pending []query) (map[query][]string, error) {
	ids := map[query][]string{}
	for requests := 0; len(pending) > 0; requests++ {
		batch := pending[:min(len(pending), maxBatch)]
		pending = pending[len(batch):]
		var answer struct {
			Results []struct {
				Vulns         []struct{ ID string }
				NextPageToken string `json:"next_page_token"`
			}
		}
		err := call(ctx, osv, http.MethodPost, "/v1/querybatch", map[string][]query{"queries": batch}, &answer)
		if err != nil {
			return nil, err
		}
		if len(answer.Results) != len(batch) || requests == maxRequests {
			return nil, errors.New("its answers do not fit the questions")
		}
		for i, result := range answer.Results {
			q := batch[i]
			q.PageToken = ""
			for _, vuln := range result.Vulns {
				ids[q] = append(ids[q], vuln.ID)
			}
			if result.NextPageToken != "" {
				q.PageToken = result.NextPageToken
				pending = append(pending, q)
			}
		}
	}
	return ids, nil
}

// advisories returns the records that it could get, by their IDs.
func advisories(ctx context.Context, osv *egress.Service, ids []string) (map[string]*advisory, error) {
	records := map[string]*advisory{}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		group.Go(func() error {
			var record advisory
			if err := call(ctx, osv, http.MethodGet, "/v1/vulns/"+url.PathEscape(id), nil, &record); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			records[id] = &record
			return nil
		})
	}
	return records, group.Wait()
}

func call(ctx context.Context, osv *egress.Service, method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, osvTime)
	defer cancel()
	return osv.JSON(ctx, method, path, body, into)
}
