package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/pipeline/machine"
	"wintermute/internal/pipeline/supply"
)

// turnOnLookups is the step of the setup command that lets reviews ask about dependencies.
func turnOnLookups(_ context.Context, out io.Writer) error {
	home, err := config.FindHome()
	if err != nil {
		return err
	}
	lookups, err := machine.TurnOnLookups(home)
	if err != nil {
		return err
	}
	if !lookups.Enabled {
		fmt.Fprintf(out, "Look-ups of dependencies stay off until [lookups] in %s has enabled = true.\n",
			machine.File(home))
		return nil
	}
	fmt.Fprintf(out, "Look-ups are on. A review sends the name and version of each public dependency that a change "+
		"adds or moves to:\n  %s\nTo list private names, or to turn this off, edit %s.\n",
		strings.Join(supply.Asked(*lookups), "\n  "), machine.File(home))
	return nil
}

func machineSettings() (machine.Settings, error) {
	home, err := config.FindHome()
	if err != nil {
		return machine.Settings{}, err
	}
	return machine.Load(home)
}
