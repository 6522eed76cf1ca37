# Real containers for the updater, and the checkers of the units and the install script.
apt_install podman runc systemd shellcheck
conda_install docker-compose
