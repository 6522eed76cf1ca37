# Real containers for the updater, and the checkers of the units, the scripts and the release.
apt_install podman runc systemd shellcheck
conda_install docker-compose goreleaser
