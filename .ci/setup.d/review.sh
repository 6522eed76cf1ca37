# The jail, and the toolchains that the review gate's tests run in it.
apt_install bubblewrap python3 python3-venv python3-pip python3-pytest
conda_install ruff=0.16.9
# The gate installs its own pinned ast-grep. Tests have caches of their own, and find it on PATH.
# The folders are set for the gate alone, so that go keeps its own cache and settings.
go run -exec "env XDG_CACHE_HOME=$tools/cache XDG_CONFIG_HOME=$tools/config" ./cmd/wintermute-pipeline setup
ln -sf "$(printf "%s\n" "$tools"/cache/wintermute/scanners/ast-grep-* | sort -V | tail -1)" "$tools/bin/ast-grep"
