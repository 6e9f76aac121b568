# Shared by the scripts of this folder: a scratch folder, uv, Chromium and timed steps.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset VIRTUAL_ENV
export UV_NO_PROGRESS=1

install_uv() {
    if ! uv --version 2>/dev/null; then
        python3 -m pip install --quiet --root-user-action ignore --target "$work/uv" uv
        PATH=$work/uv/bin:$PATH
    fi
}

install_chromium() {
    if ! command -v chromium; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null
    fi
}

# step FUNCTION: run it in a subshell that stops at its first error, and note the outcome. Later steps still run.
step() {
    local status TIMEFORMAT='%0R s; CPU %0U s'
    printf '\n=== %s\n' "$1"
    set +e
    { time { (set -e; "$1") 2>&1; }; } 2>"$work/$1.time"
    status=$?
    set -e
    printf '%-18s %-8s %s\n' "$1" "$( ((status)) && echo FAILED || echo ok)" "$(<"$work/$1.time")" >>"$work/steps"
}

# Print the outcomes, and fail if a step did.
conclude() {
    printf '\n=== %d s in all\n' $SECONDS
    cat "$work/steps"
    ! grep -q FAILED "$work/steps"
}
