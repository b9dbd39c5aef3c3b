# The Debian and Ubuntu packages that vpipe needs, and how to install them. Source this file.
# shellcheck shell=bash disable=SC2034

BUILD_PACKAGES=(
  g++ make cmake pkg-config
  libavformat-dev libavcodec-dev libavfilter-dev libavutil-dev libswresample-dev libswscale-dev libwebp-dev
  libboost-dev libboost-context-dev libspdlog-dev libcli11-dev libtoml11-dev nlohmann-json3-dev libffmpeg-nvenc-dev
)
TEST_PACKAGES=(
  catch2 libde265-dev libopenh264-dev python3 python3-{dev,venv,matplotlib,numpy} ffmpeg ccache git dpkg-dev file
  ca-certificates libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
  gstreamer1.0-{tools,libav,plugins-base,plugins-good,plugins-bad,plugins-ugly}
)
# Ubuntu has no package for Chromium, so the tests that need a browser are skipped there.
if grep -qsx ID=debian /etc/os-release; then TEST_PACKAGES+=(chromium); fi

is_installed() {
  dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Installs those of its arguments that are missing, so it needs root only the first time.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here; going on as if these were installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # One unreachable repository fails the update, though the others may have all that we need.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}
