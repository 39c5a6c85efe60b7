# Sourced by the other scripts. Moves to the checkout, and into the active virtual environment or
# else .venv, which it makes.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the named Debian packages that are missing. Elsewhere, bring your own.
need_packages() {
  command -v apt-get >/dev/null || return 0
  dpkg -s "$@" >/dev/null 2>&1 && return 0
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "$@"
}

need_packages g++ python3-venv
if [ -z "${VIRTUAL_ENV:-}" ]; then
  python3 -m venv .venv
  source .venv/bin/activate
fi
python -m pip install --quiet "pip>=25.1"

# torch goes first, so that the build uses it and does not fetch a second copy.
install_lanewise() {
  python -m pip install --progress-bar off "torch>=2.11" numpy
  echo "Compiling Lanewise; this takes about two minutes on two cores."
  python -m pip install --force-reinstall --no-deps .
}
