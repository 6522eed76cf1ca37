// Package seeded, when a test imports it, makes that package's property tests the same at each
// run. The flag -rapid.seed picks another seed, and 0 a random one.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it defines the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
