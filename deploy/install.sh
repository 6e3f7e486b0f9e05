#!/usr/bin/env bash
# Installs or upgrades Doorsight on Debian 12 or later, or 64-bit Raspberry Pi OS. See docs/install.md.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
source=$(dirname "$here")
python=${PYTHON:-/usr/bin/python3}
root=${ROOT:+$(realpath -m "$ROOT")}
prefix=$root/opt/doorsight

usage() {
  cat >&2 <<'END'
usage: install.sh central             install central and its broker
       install.sh edge [BUNDLE]       install a box, with the bundle from `doorsight add-box`
       install.sh kit FOLDER ARCHITECTURE [PYTHON_VERSION]
                                      gather all that a machine without internet needs, such as: kit usb aarch64 3.11
Set ROOT=FOLDER to install under that folder and leave this system alone.
END
  exit 2
}

fail() {
  echo "install.sh: $*" >&2
  exit 2
}

in_kit() { [[ -d $source/wheels ]]; }

require_package() {
  if in_kit || [[ -n $root ]] || ((EUID != 0)); then
    fail "install Debian's $1 package first."
  fi
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "$1"
}

# pip runs from its own wheel in a kit, because Debian's Python comes without it.
make_environment() {
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) or sys.maxsize < 2**32)' ||
    fail "this needs a 64-bit system with Python 3.11 or later at $python."
  if in_kit; then
    "$python" -m venv --without-pip "$1"
  else
    "$python" -c 'import ensurepip' 2>/dev/null || require_package python3-venv
    "$python" -m venv "$1"
  fi
}

install_program() {
  local extras=$1 pip=("$prefix/bin/python" -m pip install) program=$source
  if in_kit; then
    pip=("$prefix/bin/python" "$(echo "$source"/wheels/pip-*.whl)/pip" install --no-index --find-links "$source/wheels")
    program=$(echo "$source"/wheels/doorsight-*.whl)
  fi
  make_environment "$prefix"
  pip+=(--quiet --disable-pip-version-check --only-binary :all: --constraint "$source/constraints.txt")
  echo "Installing into $prefix. This takes a few minutes."
  "${pip[@]}" "$program$extras"
  "${pip[@]}" --force-reinstall --no-deps "$program" # even if its version number has not changed
  mkdir -p "$root/usr/local/bin"
  ln -sfr "$prefix/bin/doorsight" "$root/usr/local/bin/doorsight"
}

install_service() {
  local role=$1 unit
  shift
  install -D -m 644 "$here/$role.sysusers" "$root/etc/sysusers.d/doorsight-$role.conf"
  install -D -m 644 "$here/$role.tmpfiles" "$root/etc/tmpfiles.d/doorsight-$role.conf"
  systemd-sysusers ${root:+"--root=$root"} "doorsight-$role.conf"
  systemd-tmpfiles ${root:+"--root=$root"} --create "doorsight-$role.conf"
  for unit in "$@"; do
    install -D -m 644 "$here/$unit.service" "$root/etc/systemd/system/$unit.service"
  done
}

# A site.toml that is in place has been edited for this box, so it stays.
install_bundle() {
  local target=$root/etc/doorsight-edge file
  if [[ -f $1/site.toml && -f $target/site.toml ]] && ! cmp -s "$1/site.toml" "$target/site.toml"; then
    echo "Kept $target/site.toml. To use the bundle's, delete it and run this again."
  fi
  for file in "$1"/{site.toml,ca.crt,client.crt,client.key} "$1"/models/*; do
    if [[ -f $file && ! ($file == "$1/site.toml" && -f $target/site.toml) ]]; then
      install -D -m 640 "$file" "$target/${file#"$1"/}"
    fi
  done
}

restart_if_running() {
  if [[ -z $root && -d /run/systemd/system ]]; then
    systemctl daemon-reload
    systemctl try-restart "$@"
  fi
}

make_kit() {
  local folder=$1 architecture=$2 version=${3:-3.11} platforms=() glibc
  in_kit && fail "make a kit from a checkout, not from another kit."
  [[ ! -e $folder ]] || fail "$folder exists. Name a new folder."
  tools=$(mktemp -d)
  trap 'rm -rf "$tools"' EXIT
  make_environment "$tools"
  for glibc in 2014 _2_{17..36}; do # up to Debian 12's
    platforms+=(--platform "manylinux${glibc}_$architecture")
  done
  "$tools/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$tools/wheels" "$source"
  "$tools/bin/pip" download --quiet --disable-pip-version-check --only-binary :all: "${platforms[@]}" \
    --python-version "$version" --constraint "$source/constraints.txt" --dest "$tools/wheels" \
    "$(echo "$tools"/wheels/doorsight-*.whl)[central,sql]" pip
  mkdir -p "$folder"
  cp -r "$tools/wheels" "$here" "$source/constraints.txt" "$source/docs" "$folder"
  echo "Wrote $folder, for $architecture and Python $version."
}

require_root() { ((EUID == 0)) || fail "run this with sudo."; }

case "${1:-}:$#" in
  central:1)
    require_root
    PATH=$PATH:/usr/sbin command -v mosquitto >/dev/null || require_package mosquitto
    install_program "[central]"
    install_service central doorsight-broker doorsight-central
    restart_if_running doorsight-broker doorsight-central
    echo "Installed. On a new machine, go on with: sudo doorsight init --host NAME"
    ;;
  edge:[12])
    require_root
    [[ $# == 1 || -f $2/client.key ]] || fail "$2 is no bundle. \`doorsight add-box\` on central writes one."
    install_program "[sql]"
    install_service edge doorsight-edge
    [[ $# == 1 ]] || install_bundle "$2"
    restart_if_running doorsight-edge
    echo "Installed. On a new box, go on by naming its cameras and readers in /etc/doorsight-edge/site.toml."
    ;;
  kit:[34]) make_kit "${@:2}" ;;
  *) usage ;;
esac
