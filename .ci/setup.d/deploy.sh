# Real containers for the updater, and the checkers of the units, the scripts and the release.
apt_install podman runc systemd shellcheck
conda_install docker-compose goreleaser
[ -x "$tools/bin/docker" ] || { conda_install docker-cli && ln -sf "$tools/docker-cli/bin/docker" "$tools/bin/docker"; }
