# The jail, and the toolchains that the review gate's tests run in it.
apt_install bubblewrap python3 python3-venv python3-pip python3-pytest
command -v npm >/dev/null || apt_install nodejs npm
conda_install ruff
