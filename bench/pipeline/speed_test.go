// Package pipeline measures the built wintermute-pipeline with a scripted model.
//
//	go test ./bench/pipeline -bench 'Overhead|Revise' -benchtime 10x
//	WINTERMUTE_TEST_POSTGRES=postgres://… go test ./bench/pipeline -bench Throughput -benchtime 1x
package pipeline

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/pipelinetest"
	"wintermute/internal/pipeline/script"
	"wintermute/internal/testkit/scripted"
)

func build(b *testing.B) string {
	program := b.TempDir() + "/wintermute-pipeline"
	cmd := exec.Command("go", "build", "-o", program, "wintermute/cmd/wintermute-pipeline")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return program
}

// The project's tests take no time, and each of the four agents reads before it acts: 12 model calls a run.
var (
	project = gittest.Files{
		".wintermute/pipeline.toml": "[argus]\ntest = 'cmp tests/*.txt *.txt'\n", "have.txt": "3\n",
		"tests/want.txt": "3\n",
	}
	read = script.Call("read_file", "path", "have.txt")
	team = script.Team{
		"specify": {{read, scripted.Say(script.Specification)}}, "design": {{read, scripted.Say(script.Plan)}},
		"test": {{read, script.Write("tests/want.txt", "4\n")}}, "implement": {{read, script.Write("have.txt", "4\n")}},
	}
)

// projectWith returns the project with that many more files, of 200 lines each.
func projectWith(more int) gittest.Files {
	files := maps.Clone(project)
	for n := range more {
		name := fmt.Sprintf("src%d/%d.txt", n/10, n)
		files[name] = strings.Repeat(fmt.Sprintf("This is a line of the file number %d.\n", n), 200)
	}
	return files
}

// BenchmarkOverhead times whole runs on SQLite, from the start of the process to its exit, with
// a model that answers at once. The overhead leaves out only the secret scan, as the run reports it.
// It grows with the repository, which each phase checks out.
func BenchmarkOverhead(b *testing.B) {
	machine := pipelinetest.NewMachine(b, build(b), pipelinetest.Model(b, team.Script()).Config("openai"))
	for _, more := range []int{0, 500, 5000} {
		repo := gittest.New(b, projectWith(more))
		b.Run(fmt.Sprintf("%d-lines", 200*more), func(b *testing.B) {
			var scanning time.Duration
			for b.Loop() {
				run := machine.Start("run", "--repo", repo.Dir, "Make it four.")
				run.Exit(0)
				_, line, _ := strings.Cut(run.Log(), "gitleaks")
				scanning += pipelinetest.Must(time.ParseDuration(line[strings.IndexByte(line,
					'(')+1 : strings.IndexByte(line, ')')]))
			}
			b.ReportMetric((b.Elapsed()-scanning).Seconds()/float64(b.N), "overhead-s/run")
		})
	}
}

// BenchmarkRevise times one more reviewed commit on a released branch, the secret scan included.
func BenchmarkRevise(b *testing.B) {
	model := pipelinetest.Model(b, team.Script())
	machine := pipelinetest.NewMachine(b, build(b), model.Config("openai"))
	for _, more := range []int{500, 5000} {
		model.Play(team.Script())
		run := machine.JSON(0, "run", "--repo", gittest.New(b, projectWith(more)).Dir, "Make it four.")
		b.Run(fmt.Sprintf("%d-lines", 200*more), func(b *testing.B) {
			for number := 5; b.Loop(); number++ {
				revised := maps.Clone(team)
				revised["test"] = []script.Turn{{read, script.Write("tests/want.txt", fmt.Sprintln(number))}}
				revised["implement"] = []script.Turn{{read, script.Write("have.txt", fmt.Sprintln(number))}}
				model.Play(revised.Script())
				machine.JSON(0, "revise", run.ID, "One more.")
			}
		})
	}
}

// BenchmarkThroughput has one worker and then three take runs that are queued on PostgreSQL,
// with a model that takes 200 ms a call. Each worker has a home of its own.
func BenchmarkThroughput(b *testing.B) {
	play := team.Script()
	model := pipelinetest.Model(b, func(r scripted.Request) scripted.Reply {
		time.Sleep(200 * time.Millisecond)
		return play(r)
	})
	program, repo := build(b), gittest.New(b, project)
	perMinute := func(workers int) float64 {
		const runs = 15
		database := pipelinetest.Postgres(b)
		machine := func() *pipelinetest.Machine {
			m := pipelinetest.NewMachine(b, program, model.Config("openai"))
			m.Env = append(m.Env, "WINTERMUTE_DATABASE="+database)
			return m
		}
		owner := machine()
		for range runs {
			owner.Text(0, "run", "--detach", "--repo", repo.Dir, "Make it four.")
		}
		start := time.Now()
		var started []*pipelinetest.Process
		for range workers {
			started = append(started, machine().Start("worker"))
			defer started[len(started)-1].Kill()
		}
		pipelinetest.Await(b, "the releases", func() bool {
			released := 0
			for _, worker := range started {
				released += strings.Count(worker.Log(), string(flow.Release)+": GO")
			}
			return released == runs
		})
		return runs / time.Since(start).Minutes()
	}
	var one, three float64
	for b.Loop() {
		one, three = one+perMinute(1), three+perMinute(3)
	}
	b.ReportMetric(one/float64(b.N), "runs/min-with-1")
	b.ReportMetric(three/float64(b.N), "runs/min-with-3")
	b.ReportMetric(three/one, "speed-up")
}
