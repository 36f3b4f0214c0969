#!/usr/bin/env bash
# Installs those of the named programs that this machine lacks: with apt as root, else from
# conda-forge into .tools/. No system service is started. The status is 1 if any is still missing.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

tools=$PWD/.tools
# tests/support/programs.py looks in the same places.
PATH=$PATH:$tools/bin:$(printf '%s:' /usr/lib/postgresql/*/bin)/usr/sbin:/sbin

has() { command -v "$1" >/dev/null; }

package_of() {
    case $1 in
        initdb) echo postgresql ;;
        promtool) echo prometheus ;;
        rg) echo ripgrep ;;
        *) echo "$1" ;;
    esac
}

update_apt() {
    has apt-get || return
    if [ -z "${is_updated:-}" ] && [ "$EUID" = 0 ]; then
        apt-get update -qq
        is_updated=yes
    fi
}

install_packages() {
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Debian starts a server as it is installed, and at every boot. The tests start their own.
install_server() (
    policy=/usr/sbin/policy-rc.d
    if [ ! -e $policy ]; then
        trap 'rm -f $policy' EXIT
        printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
    fi
    had_service=$(ls "/etc/init.d/$1" 2>/dev/null)
    install_packages "$1" && { [ -n "$had_service" ] || update-rc.d "$1" disable; }
)

# The package is unpacked, not installed, which needs no root. Debian 13 gives it one of its own.
unpack_promtool() (
    scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT && cd "$scratch" || exit
    [ "$EUID" != 0 ] || chown _apt .
    { apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus; } &&
        dpkg --extract ./*.deb . && install -D usr/bin/promtool "$tools/bin/promtool"
)

from_debian() {
    case $1 in
        initdb | pgbouncer | redis-server)
            [ "$EUID" = 0 ] && update_apt && install_server "$(package_of "$1")"
            ;;
        chromium) [ "$EUID" = 0 ] && update_apt && install_packages chromium fonts-dejavu-core ;;
        busybox | dash | fish | jq | rg | zsh)
            [ "$EUID" = 0 ] && update_apt && install_packages "$(package_of "$1")"
            ;;
        promtool) update_apt && unpack_promtool ;;
        *) false ;; # Debian 12 has no kustomize, and a docker-compose that is too old
    esac
}

from_conda_forge() {
    local package
    package=$(package_of "$1")
    # conda-forge's prometheus comes without promtool. Chromium is taken only from Debian.
    [ "$1" != promtool ] && [ "$1" != chromium ] && has micromamba &&
        micromamba create --quiet --yes --prefix "$tools/$package" \
            --override-channels --channel conda-forge "$package" >/dev/null &&
        mkdir -p "$tools/bin" && ln -sf "../$package/bin/$1" "$tools/bin/$1"
}

status=0
for program in "$@"; do
    has "$program" && continue
    [ "$program" = docker-compose ] && docker compose version >/dev/null 2>&1 && continue
    echo "Installing $(package_of "$program")"
    from_debian "$program" || from_conda_forge "$program" || {
        echo "$program is missing, and could not be installed." >&2
        echo "Install $(package_of "$program"), or put $program on the PATH." >&2
        status=1
    }
done
exit $status
