#!/bin/sh
# Writes the shell completions of a release into completions/, under the names that each shell loads.
set -eu
mkdir -p completions/bash completions/zsh completions/fish
# With the release's own flags, so that the build is cached.
export CGO_ENABLED=0
for program in wintermute wintermute-pipeline; do
  go run -trimpath "./cmd/$program" completion bash >"completions/bash/$program"
  go run -trimpath "./cmd/$program" completion zsh >"completions/zsh/_$program"
  go run -trimpath "./cmd/$program" completion fish >"completions/fish/$program.fish"
done
