// Command bench times Wintermute against an instant scripted model, with confinement and the
// audit log on, and side by side with PicoClaw if the path of its binary is given.
//
//	go run ./bench [-only NAME] [-bare] [PICOCLAW]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"wintermute/internal/testkit/scripted"
)

// suite is a group of measurements.
type suite struct {
	name string
	run  func(*bench)
}

// compared are the suites that also measure the peer, if there is one.
var compared = []suite{{"turn", oneShot}, {"daemon", serving}, {"long", longChat}}

var alone = []suite{
	{"services", chatServices},
	{"load", load},
	{"turns", manyTurns},
	{"conversations", manyConversations},
	{"documents", documents},
	{"edits", edits},
	{"api", apis},
	{"pages", pages},
	{"files", files},
	{"memories", memories},
	{"records", records},
	{"mail", mailboxes},
	{"calendar", calendars},
	{"checks", checks},
	{"jail", goBenchmarks("internal/core/sandbox", "Enter", "200x")},
	{"endpoint", goBenchmarks("internal/core/relay", "FirstByte", "300x")},
	{"review", goBenchmarks("bench/review", ".", "5x")},
	{"pipeline", goBenchmarks("bench/pipeline", "Overhead|Revise", "10x")},
	{"workers", goBenchmarks("bench/pipeline", "Throughput", "1x")},
	{"updater", goBenchmarks("bench/updater", ".", "50x")},
}

// bench is one run.
type bench struct {
	ctx context.Context
	dir string
	// runs is how many samples make a median.
	runs  int
	model *scripted.Server
	// barePeer leaves out the peer's own set-up command.
	barePeer bool
	// subjects holds Wintermute, and then the peer if there is one.
	subjects []*subject
	out      *tabwriter.Writer
}

func main() {
	only := flag.String("only", "", "run only these suites, separated by commas")
	runs := flag.Int("runs", 31, "samples for each median")
	barePeer := flag.Bool("bare", false, "measure the peer without the files that its set-up adds")
	flag.Parse()
	log.SetFlags(0)
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	b := &bench{
		ctx:      ctx,
		runs:     *runs,
		barePeer: *barePeer,
		dir:      os.Getenv(inJail),
		model:    must(scripted.Start(scripted.InOrder(scripted.Say("ok")))),
		out:      tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0),
	}
	defer b.model.Close()
	if b.dir != "" {
		b.subjects = []*subject{b.wintermute("jailed", ""), b.picoclaw(flag.Arg(0))}
		b.runSuites(chosen(compared, *only))
		return
	}

	b.dir = must(os.MkdirTemp("", "wintermute-bench-"))
	defer os.RemoveAll(b.dir)
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", b.dir, "wintermute/cmd/wintermute")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	check(build.Run())
	b.subjects = []*subject{b.wintermute("home", "")}
	fmt.Printf("%s %s/%s, %d cores, medians of %d\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.runs)
	if suites := chosen(compared, *only); flag.NArg() > 0 && len(suites) > 0 {
		b.compareInJail(must(filepath.Abs(flag.Arg(0))), suites)
	} else {
		b.runSuites(suites)
	}
	b.runSuites(chosen(alone, *only))
}

// chosen returns the suites that a list names, or all if it is empty.
func chosen(suites []suite, only string) []suite {
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool {
		return only != "" && !slices.Contains(strings.Split(only, ","), s.name)
	})
}

func (b *bench) runSuites(suites []suite) {
	for _, s := range suites {
		_, _ = fmt.Fprintf(b.out, "\n%s\tWintermute\tother\tratio\n", s.name)
		s.run(b)
		check(b.out.Flush())
	}
}

// goBenchmarks is a suite that is written as Go benchmarks, since it builds on what the tests use.
func goBenchmarks(dir, pattern, times string) func(*bench) {
	return func(b *bench) {
		cmd := exec.CommandContext(b.ctx, "go", "test", "wintermute/"+dir, "-v", "-run=^$", "-bench="+pattern,
			"-benchtime="+times)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		out, err := cmd.CombinedOutput()
		if err != nil {
			log.Panicf("%v\n%s", err, out)
		}
		for line := range strings.Lines(string(out)) {
			switch words := strings.Fields(line); {
			case strings.Contains(line, ": needs "):
				_, _ = fmt.Fprintln(b.out, "skipped: "+strings.Join(words[1:], " "))
			case len(words) >= 4 && words[3] == "ns/op":
				b.report(strings.TrimPrefix(words[0], "Benchmark"), "ms", must(strconv.ParseFloat(words[2], 64))/1e6)
				for metric := range slices.Chunk(words[4:], 2) {
					b.report("  "+metric[1], "", must(strconv.ParseFloat(metric[0], 64)))
				}
			}
		}
	}
}

// sample returns our median, and the peer's if there is one.
func (b *bench) sample(measure func(*subject) float64) []float64 { return b.among(b.subjects, measure) }

// repeat returns the median of a measurement with nothing to compare it with.
func (b *bench) repeat(measure func(run int) float64) float64 {
	run := -1
	return b.among(b.subjects[:1], func(*subject) float64 { run++; return measure(run) })[0]
}

// few is repeat for what takes long.
func (b *bench) few(measure func(run int) float64) float64 {
	brief := *b
	brief.runs = min(b.runs, 5)
	return brief.repeat(measure)
}

// among returns each subject's median. The subjects take turns, so that a busy moment hits all alike.
func (b *bench) among(subjects []*subject, measure func(*subject) float64) []float64 {
	samples := make([][]float64, len(subjects))
	for run := range b.runs + 1 {
		for i, s := range subjects {
			if value := measure(s); run > 0 { // the first warms the caches
				samples[i] = append(samples[i], value)
			}
		}
	}
	medians := make([]float64, len(samples))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// report prints our figure and, if there is one, the figure that it is compared with.
func (b *bench) report(what, unit string, values ...float64) {
	other, ratio := "", ""
	if len(values) > 1 {
		other, ratio = fmt.Sprintf("%.2f %s", values[1], unit), fmt.Sprintf("%.2fx", values[0]/values[1])
	}
	_, _ = fmt.Fprintf(b.out, "%s\t%.2f %s\t%s\t%s\n", what, values[0], unit, other, ratio)
}

func millis(fn func()) float64 {
	start := time.Now()
	fn()
	return float64(time.Since(start)) / float64(time.Millisecond)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
