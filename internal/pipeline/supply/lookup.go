package supply

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"
	"golang.org/x/sync/errgroup"

	"wintermute/internal/core/egress"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/machine"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

const (
	parallelRequests = 16
	// requestTime bounds one request to a registry. One that lets it pass is not asked again.
	requestTime = 15 * time.Second
)

// Result is what is known of a change's dependencies.
type Result struct {
	Dependencies []Dependency
	Findings     []scan.Finding
	Notes        []string
}

// Asked says whom look-ups ask, one service a line.
func Asked(settings machine.Lookups) []string {
	lines := []string{cmp.Or(settings.OSV, publicOSV) + ", for advisories"}
	for _, language := range languages.All {
		lines = append(lines, registryOf(settings, language)+", for "+language.Facts().Name)
	}
	return lines
}

func registryOf(settings machine.Lookups, language lang.Language) string {
	return cmp.Or(settings.Registries[language.Facts().Registry], language.Facts().PublicRegistry)
}

// Check lists what a change adds or moves and, if settings enable that, looks it up. Settings may be nil.
// Only what the lock files of approved name is sent: a name that an agent wrote can carry data.
func Check(ctx context.Context, c *project.Change, approved git.Tree, settings *machine.Lookups) Result {
	var r Result
	r.Dependencies, r.Notes = list(ctx, c)
	if len(r.Dependencies) == 0 {
		return r
	}
	//drill:lookups-off never
	if settings == nil || !settings.Enabled {
		r.Notes = append(r.Notes, "Dependencies were not checked against their registries or for advisories. "+
			"To turn that on, run: wintermute-pipeline setup")
		return r
	}
	var public []*Dependency
	for _, language := range languages.All {
		var own []*Dependency
		for i := range r.Dependencies {
			if r.Dependencies[i].language == language {
				own = append(own, &r.Dependencies[i])
			}
		}
		if own != nil {
			public = append(public, r.askRegistry(ctx, c, approved, *settings, own)...)
		}
	}
	r.askOSV(ctx, egress.NewService(cmp.Or(settings.OSV, publicOSV), egress.Credential{}), public)
	r.locate(ctx, c.After)
	return r
}

// withheld says why a dependency must not be sent anywhere, or returns "".
func withheld(d *Dependency, settings machine.Lookups, origins lang.Origins, approved inventory) string {
	//drill:private-names return ""
	if module.MatchPrefixPatterns(strings.Join(settings.Private, ","), d.Name) {
		return "private"
	}
	sources := d.sources
	// A lock file that names the public registry is more exact than a setting that names several.
	if origins.Sources != nil && d.listed.Source == "" {
		sources = slices.Concat(sources, origins.Sources(d.Name))
	}
	for _, source := range sources {
		isPublic := isBelow(source, d.language.Facts().PublicRegistry) ||
			isBelow(source, registryOf(settings, d.language))
		if source != "" && !isPublic {
			return "private, or from " + place(source)
		}
	}
	//drill:approved-names never
	if !slices.ContainsFunc(approved[d.Name], func(e entry) bool { return e.version() == d.Version }) {
		return "not approved"
	}
	return ""
}

// askRegistry takes the dependencies of one language, objects to those that do not exist, and returns the public ones.
func (r *Result) askRegistry(
	ctx context.Context, c *project.Change, approved git.Tree, settings machine.Lookups, all []*Dependency,
) (public []*Dependency) {
	language := all[0].language
	registry := egress.NewService(registryOf(settings, language), egress.Credential{})
	origins, err := language.Origins(ctx, c.After)
	if err != nil {
		r.giveUp(all, "the package manager's settings", err)
		return nil
	}
	known, _ := readInventory(ctx, language, approved) // what cannot be read approves nothing
	statuses := make([]int, len(all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, d := range all {
		d.Unchecked = withheld(d, settings, origins, known)
		if d.Unchecked == "" {
			group.Go(func() (err error) {
				statuses[i], err = status(ctx, registry, language.RegistryPath(d.listed.Package))
				return err
			})
		}
	}
	err = group.Wait()
	var unanswered []*Dependency
	for i, d := range all {
		isAbsent := statuses[i] == http.StatusNotFound || statuses[i] == http.StatusGone
		switch {
		case d.Unchecked != "":
		case statuses[i] == http.StatusOK:
			public = append(public, d)
		case !isAbsent:
			unanswered = append(unanswered, d)
			err = cmp.Or(err, fmt.Errorf("it answered %d", statuses[i]))
		case len(d.old) > 0 || origins.MayBeHidden != nil && origins.MayBeHidden(d.Name):
			d.Unchecked = "not public, so taken for private"
		default:
			//drill:absent-package skip
			r.Findings = append(r.Findings, scan.Finding{
				Tool: "dependencies", Rule: "not-in-registry", Severity: scan.High, File: d.File, Code: d.Name,
				Message: registry.Host() + " does not have " + d.String() + ", and anyone could publish it",
				Fix:     "Correct the name, or remove it. If it is private, list it in lookups.private in review.toml.",
			})
		}
	}
	r.giveUp(unanswered, registry.Host(), err)
	return public
}

// status returns what a registry answers for a path. It has nothing at the empty path.
func status(ctx context.Context, registry *egress.Service, path string) (int, error) {
	if path == "" {
		return http.StatusNotFound, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	response, err := registry.Open(ctx, egress.Request{Path: path})
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// giveUp records that some dependencies could not be checked with a service.
func (r *Result) giveUp(unchecked []*Dependency, service string, err error) {
	for _, d := range unchecked {
		d.Unchecked = "no answer"
	}
	if len(unchecked) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Dependencies were not checked, for want of %s: %v", service, err))
	}
}

// locate gives each finding the first line of its file that names the package.
func (r *Result) locate(ctx context.Context, tree git.Tree) {
	texts := map[string]string{}
	for i := range r.Findings {
		f := &r.Findings[i]
		if _, isRead := texts[f.File]; !isRead {
			read, _ := tree.Texts(ctx, f.File) // a finding can do without a line
			texts[f.File] = strings.ToLower(read[f.File])
		}
		name, _, _ := strings.Cut(f.Code, " ")
		if before, _, found := strings.Cut(texts[f.File], strings.ToLower(name)); found {
			f.Line = 1 + strings.Count(before, "\n")
		}
	}
}

func (d Dependency) String() string { return strings.TrimSpace(d.Name + " " + d.Version) }
