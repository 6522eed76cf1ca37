#!/bin/sh
# Installs Wintermute on a Linux host with systemd. Running it again changes only what differs,
# and never replaces a token or a configuration.
set -eu
umask 022

usage() {
  cat <<'END'
Usage: deploy/install.sh [--dry-run] [--no-containers] [--remote URL] [--branch NAME] [--binaries DIR] [--root DIR]

  --dry-run        show what would change
  --no-containers  run the agent as a systemd service, without Docker or the updater
  --remote URL     the repository to deploy; default: this checkout's origin
  --branch NAME    the branch to deploy; default: main
  --binaries DIR   take the program from DIR; default: build it with Go
  --root DIR       install under DIR, and start nothing

WINTERMUTE_SECRETS_GID (default 2000) is the number of the group that may read secrets.
END
}
fail() { echo "install.sh: $*" >&2; exit 2; }

here=$(cd "$(dirname "$0")" && pwd)
dry='' containers=yes remote='' branch='' binaries='' root='' changes=0
while [ $# -gt 0 ]; do
  case $1 in
    --*=*) pair=$1; shift; set -- "${pair%%=*}" "${pair#*=}" "$@"; continue ;;
    --dry-run) dry=yes ;;
    --no-containers) containers='' ;;
    --remote | --branch | --binaries | --root)
      [ -n "${2:-}" ] || fail "$1 needs a value"
      case $1 in
        --remote) remote=$2 ;;
        --branch) branch=$2 ;;
        --binaries) binaries=$2 ;;
        --root) root=$(realpath -m "$2") ;;
      esac
      shift ;;
    -h | --help) usage; exit ;;
    *) fail "unknown option $1; see --help" ;;
  esac
  shift
done
program=wintermute${containers:+-updater}
checkout=$root/opt/wintermute etc=$root/etc/wintermute settings=$root/etc/wintermute-updater.env
[ -n "$dry" ] || [ "$(id -u)" = 0 ] || fail "run it as root, or with --dry-run"
if [ -n "$containers" ] && [ ! -e "$checkout/.git" ]; then
  [ -n "$remote" ] || remote=$(git -C "$here" remote get-url origin) || fail "name the repository to deploy with --remote"
fi
[ ! -d "$remote" ] || remote=$(realpath "$remote")
# What is deployed is never changed in passing, nor is a request for that ignored.
if [ -n "$containers" ] && [ -r "$checkout/.git/config" ] && [ -n "$remote" ] && [ "$remote" != "$(git -C "$checkout" config remote.origin.url)" ]; then
  fail "another remote is deployed; to change it, run: git -C $checkout remote set-url origin URL"
fi
if [ -n "$containers" ] && [ -r "$settings" ]; then
  deployed=$(sed -n 's/^ *UPDATER_BRANCH *=//p' "$settings" | tail -n 1 | tr -d " \r\"'")
  [ "${branch:=${deployed:-main}}" = "${deployed:-main}" ] ||
    fail "the branch ${deployed:-main} is deployed; to change it, set UPDATER_BRANCH in $settings and run: systemctl restart $program"
fi
branch=${branch:-main}
if [ -z "$dry$root" ] && [ -n "$containers" ]; then
  docker compose version >/dev/null || fail "install Docker with its compose plugin, or use --no-containers"
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# change WHAT COMMAND... is the only way in which the system is changed.
change() {
  echo "${dry:+would }$1"
  shift
  changes=$((changes + 1))
  [ -n "$dry" ] || "$@"
}
owned() { [ "$(stat -c '%a %u:%g' "$1" 2>/dev/null)" = "$2 0:$3" ]; }
# folder PATH MODE GROUP
folder() { owned "$@" || change "make $1" install -d -m "$2" -o 0 -g "$3" "$1"; }
# put PATH MODE GROUP SOURCE
put() { { owned "$@" && cmp -s "$4" "$1"; } || change "write $1" install -D -m "$2" -o 0 -g "$3" "$4" "$1"; }
# secure PATH MODE GROUP works in place, since a container may have the file mounted.
secure() { owned "$@" || change "set $1 to mode $2, root:$3" own "$@"; }
own() { chown "0:$3" "$1" && chmod "$2" "$1"; }
# seed PATH MODE GROUP writes standard input, unless the file is there.
seed() {
  cat >"$work/seed"
  if [ -e "$1" ]; then secure "$@"; else put "$@" "$work/seed"; fi
}
# entry DATABASE FIELD VALUE prints the line of an account or group.
entry() {
  if [ -n "$root" ]; then cat "$root/etc/$1" 2>/dev/null; else getent "$1"; fi | awk -F: -v f="$2" -v v="$3" '$f == v'
}
accounts() { mkdir -p "$root/etc" && systemd-sysusers ${root:+"--root=$root"} "$@"; }

gid=$(entry group 1 wintermute-secrets | cut -d: -f3)
if [ -z "$gid" ]; then
  gid=${WINTERMUTE_SECRETS_GID:-2000}
  case $gid in *[!0-9]* | 0*) fail "WINTERMUTE_SECRETS_GID must be a number above 0" ;; esac
  [ -z "$(entry group 3 "$gid")" ] || fail "group $gid is taken, and its members could read the secrets; set WINTERMUTE_SECRETS_GID to a free number"
  change "add the group wintermute-secrets ($gid)" accounts --inline "g wintermute-secrets $gid"
fi

if [ -z "$binaries" ]; then
  binaries=$work
  command -v go >/dev/null || fail "needs Go on PATH to build $program, or --binaries DIR"
  (cd "$here/.." && CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags=-s -o "$work/" "./cmd/$program")
fi
[ -f "$binaries/$program" ] || fail "$binaries has no $program"
put "$root/usr/local/bin/$program" 755 0 "$binaries/$program"
put "$root/etc/systemd/system/$program.service" 644 0 "$here/systemd/$program.service"
folder "$etc" 750 "$gid"
[ -d "$root/srv/wintermute" ] || folder "$root/srv/wintermute" 755 0

cat >"$work/config" <<END
[model]
api = "anthropic"    # or "openai", with base_url for any compatible server
name = ""
key_file = "/etc/wintermute/model.key"    # remove it for a server that needs no key

[workspaces]
files = "$([ -n "$containers" ] && echo /workspaces || echo /srv/wintermute)"
END
if [ -n "$containers" ]; then
  printf '\n[updater]\nurl = "unix:/run/updater/updater.sock"\ntoken_file = "/run/secrets/updater_token"\n' >>"$work/config"
  od -An -N32 -tx1 /dev/urandom | tr -d ' \n' >"$work/token"
  seed "$etc/updater.token" 640 "$gid" <"$work/token"
  folder "$root/var/lib/wintermute-updater/socket" 750 "$gid"
  [ -e "$checkout/.git" ] || change "clone $branch into $checkout" git clone --quiet --branch "$branch" -- "$remote" "$checkout"
  seed "$settings" 600 0 <<END
UPDATER_REPO_DIR=/opt/wintermute
UPDATER_BRANCH=$branch
UPDATER_SERVICES=wintermute
UPDATER_LISTEN=unix:/var/lib/wintermute-updater/socket/updater.sock
END
  # The remote's URL may hold a credential.
  [ ! -e "$checkout/.git" ] || [ "$(stat -c %a "$checkout/.git")" = 700 ] || change "close $checkout/.git to others" chmod 700 "$checkout/.git"
  {
    grep -sv -e '^WINTERMUTE_SECRETS_GID=' -e '^WINTERMUTE_HOST_ADDRESSES=' "$checkout/deploy/.env" ||
      echo "WINTERMUTE_TIMEZONE=$(readlink "$root/etc/localtime" | sed -n 's|.*zoneinfo/||p')"
    echo "WINTERMUTE_SECRETS_GID=$gid"
    echo "WINTERMUTE_HOST_ADDRESSES=$({ hostname -I 2>/dev/null || ip -o address show scope global | awk '{sub("/.*", "", $4); print $4}'; } | xargs | tr ' ' ,)"
  } >"$work/env"
  put "$checkout/deploy/.env" 600 0 "$work/env"
  start="cd /opt/wintermute/deploy
  sudo docker compose up --detach --build --wait
  sudo docker compose exec wintermute wintermute signin"
else
  [ -n "$(entry passwd 1 wintermute)" ] || change "add the user wintermute" accounts "$here/systemd/sysusers.conf"
  start="sudo systemctl enable --now wintermute
  sudo -u wintermute XDG_CONFIG_HOME=/etc XDG_STATE_HOME=/var/lib wintermute signin"
fi
seed "$etc/config.toml" 640 "$gid" <"$work/config"
seed "$etc/model.key" 640 "$gid" </dev/null

if [ -z "$root" ]; then
  if [ "$changes" -gt 0 ]; then
    change "reload systemd" systemctl daemon-reload
    change "restart $program, if it runs" systemctl try-restart "$program"
  fi
  if [ -n "$containers" ] && ! { systemctl is-enabled -q "$program" && systemctl is-active -q "$program"; } 2>/dev/null; then
    change "start $program" systemctl enable --now "$program"
  fi
fi
if [ "$changes" = 0 ]; then
  echo "Nothing to change."
elif [ -z "$dry" ]; then
  printf '\nName the model in %s, put its key into %s, and then:\n  %s\n' "$etc/config.toml" "$etc/model.key" "$start"
fi
