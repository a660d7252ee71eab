#!/usr/bin/env bash
# The project's tasks. Each sets up what it needs, under target/tools.
set -euo pipefail
cd "$(dirname "$0")"
tools=$PWD/target/tools
export EKSTEP=${CARGO_TARGET_DIR:-$PWD/target}/debug/ekstep
# The demo and the tests share one compiled component, and leave the user's cache alone.
export EKSTEP_CACHE_DIR=${CARGO_TARGET_DIR:-$PWD/target}/tmp/cache
wasm=wasm32-unknown-unknown

usage() {
  cat <<'END'
usage: ./x TASK
  demo          apply examples/from-scratch.yaml in the simulator, plan again, and destroy it
  test [NAME]   run the tests, or those whose name holds NAME
    --all       also run those under Alchemy, which installs about 1 GB
    --quick     use an unoptimised component, which builds in seconds
  manual [PAGE] run the commands, and check the stack files and links, that the manual shows
  compat        build each release from the git history, and pair it with today's binary and component
  soak [A..B] [FAMILY]
                run the fault simulation for a range of seeds, or for one
  mutants PART  check that the tests notice faults put into the `guards` or the `nodegroup`
  accept        run a small scenario against an AWS account that you name, and compare it with the simulator
  bless         write the generated files again
  lint [PART]   run the formatters, linters and type checkers: rust, component, python, javascript
  install       install all that `lint` and `test --all` need, without building anything
  build         put the release binaries in target/release
  bench [PART]  print the tables of docs/performance.md: race, growth, kubernetes, fleet, in_process
  dist          put the archive and the npm and Cargo packages in target/dist; --verify installs them
  freeze        store what this version offers and writes, for later ones to be tested against
END
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# The component needs Rust's WebAssembly target: rustup's, or failing that conda-forge's.
need_wasm() {
  [ -d "$(rustc --print target-libdir --target $wasm)" ] && return
  if [ ! -x "$tools/rust/bin/cargo" ]; then
    rustup target add $wasm && return
    command -v micromamba >/dev/null || fail "the WebAssembly target is missing: run \`rustup target add $wasm\`"
    micromamba create -y -q -p "$tools/rust" -c conda-forge rust=1.96.0 rust-std-$wasm=1.96.0
  fi
  export EKSTEP_WASM_TOOLCHAIN=$tools/rust
}

# The tests start these servers themselves, on loopback.
need_python() {
  cmp -s tests/requirements.txt "$tools/python/installed.txt" && return
  python3 -m venv "$tools/python"
  # Python compiles a file when it is first imported, and most of these never are.
  "$tools/python/bin/pip" install -q --no-compile -r tests/requirements.txt
  # The emulators pin an older botocore, whose model of EKS lacks members that AWS has since added.
  "$tools/python/bin/pip" install -q --no-compile --no-deps --upgrade --target "$tools/python/newer" botocore==1.45.9
  gzip -dc "$tools"/python/newer/botocore/data/eks/*/service-2.json.gz >"$tools/python/eks-model.json"
  cp tests/requirements.txt "$tools/python/installed.txt"
}

# conda-forge packages, each set in a folder of its own. Tests that lack one say so loudly.
need_conda() {
  local folder=$tools/$1
  shift
  [ "$(cat "$folder/installed.txt" 2>/dev/null)" = "$*" ] && return
  command -v micromamba >/dev/null && micromamba create -y -q -p "$folder" -c conda-forge "$@" &&
    echo "$*" >"$folder/installed.txt" || echo "warning: could not install $*" >&2
}

need_terraform() { need_conda terraform terraform=1.15.5 opentofu=1.11.5 terraform-provider-aws=6.46.0; }

# One of Debian's packages, unpacked rather than installed, so that no service starts.
need_debian() {
  local folder=$tools/$1 package=$2
  [ -d "$folder/usr/bin" ] && return
  mkdir -p "$folder"
  (
    cd "$folder"
    { apt-get download -qq "$package" || { apt-get update -qq && apt-get download -qq "$package"; }; } &&
      dpkg-deb -x "$package"_*.deb .
  ) 2>/dev/null || echo "warning: could not install $package" >&2
}

need_kubernetes() { need_conda kubernetes kubernetes-server=1.34.3 kubernetes-client etcd; }

need_servers() {
  need_python
  need_debian registry docker-registry
  need_debian prometheus prometheus
  need_conda oras oras=1.2.3
  need_conda cosign cosign=3.0.4
  need_conda teams garage=2.2 actionlint=1.7.12
  need_terraform
  need_kubernetes
  need_conda helm kubernetes-helm=4.2.0
}

# This is the command of docs/own-component.md. Rust's own linker for components wraps the module.
build_example() {
  PATH=${EKSTEP_WASM_TOOLCHAIN:+$EKSTEP_WASM_TOOLCHAIN/bin:}$PATH RUSTC_WORKSPACE_WRAPPER='' \
    cargo rustc --locked --package ekstep-example-ecr --release --target $wasm --target-dir target/example -- -C linker=wasm-component-ld
  mkdir -p "$tools/example"
  cp target/example/$wasm/release/ekstep_example_ecr.wasm "$tools/example/ecr.wasm"
}

# Whatever goes wrong, no task but `accept` can reach a real account.
stay_local() {
  unset AWS_PROFILE AWS_SESSION_TOKEN
  export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy
  export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:9
}

# Clippy lints while it compiles the tests. `cargo clippy` would check every dependency once more.
lint_rust() {
  need_wasm
  cargo fmt --all --check
  RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings cargo test --locked --workspace --no-run
}

# The glue compiles only for WebAssembly, which a borrowed toolchain may have to lint.
lint_component() {
  need_wasm
  PATH=${EKSTEP_WASM_TOOLCHAIN:+$EKSTEP_WASM_TOOLCHAIN/bin:}$PATH \
    cargo clippy --locked -p ekstep-component -p ekstep-runner -p ekstep-example-ecr --target $wasm --profile component --target-dir target/component -- -D warnings
}

lint_python() {
  need_python
  "$tools/python/bin/ruff" format --check -q
  "$tools/python/bin/ruff" check -q
  "$tools/python/bin/mypy" --strict --cache-dir target/mypy accept bench examples/conform examples/python tests/manual
}

# The package's types come from the binary that `lint_rust` builds.
lint_javascript() { js/run lint; }

test_rust() {
  # Many tests wait for a server, so more run at once than there are cores.
  RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 2))} \
    cargo test --locked --workspace --no-fail-fast "$@"
}

check_manual() { "$tools/python/bin/python" -B tests/manual/check.py "$@"; }

# The JavaScript tests wait for much of their time, so they run beside the others and report last.
test_both() {
  local log=target/javascript-tests.log code=0
  cargo test --locked --workspace --no-run
  js/run "$1" >$log 2>&1 &
  test_rust || code=1
  wait $! || code=1
  cat $log
  "$tools/python/bin/python" -B -m unittest discover --start-directory tests/manual || code=1
  check_manual || code=1
  return $code
}

pair_with() { EKSTEP_RELEASED=$1 test_rust --test scenarios -- --ignored compat::pairings; }

# Each release is built once, in a folder that holds nothing but its own commit.
pair_with_releases() {
  local file commit tree
  for file in tests/compat/*/commit; do
    commit=$(cat "$file")
    tree=$PWD/target/releases/$commit
    if [ ! -x "$tree/target/debug/ekstep" ]; then
      git cat-file -e "$commit" || fail "this clone lacks commit $commit: run \`git fetch --unshallow\`"
      mkdir -p "$tree"
      git archive "$commit" | tar -x -C "$tree"
      (cd "$tree" && unset EKSTEP_QUICK CARGO_TARGET_DIR && cargo build --locked --bin ekstep)
    fi
    pair_with "$tree/target/debug/ekstep"
  done
}

demo() {
  cargo build --locked --bin ekstep
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  for command in "apply --yes" "plan --detailed-exitcode" "destroy --yes"; do
    printf '\n$ ekstep %s -f examples/from-scratch.yaml --simulate\n' "$command"
    # shellcheck disable=SC2086
    "$EKSTEP" $command -f examples/from-scratch.yaml --simulate --state "$state"
  done
}

task=${1:-help}
shift || true
if [ "$task" = accept ]; then
  need_wasm; need_python
  cargo build --locked --bin ekstep
  exec "$tools/python/bin/python" -B -m accept "$@"
fi
stay_local
case $task in
  demo) need_wasm; demo ;;
  test)
    need_wasm; need_servers; build_example
    suite=test
    while [[ ${1:-} == --all || ${1:-} == --quick ]]; do
      if [ "$1" = --all ]; then suite=test-all; else export EKSTEP_QUICK=1; fi
      shift
    done
    if [ $# -gt 0 ]; then test_rust "$@"; else test_both $suite; fi
    ;;
  manual) need_wasm; need_servers; cargo build --locked --bin ekstep; check_manual "$@" ;;
  compat)
    need_wasm; need_python; need_kubernetes
    if [ -n "${EKSTEP_RELEASED:-}" ]; then pair_with "$(realpath "$EKSTEP_RELEASED")"; else pair_with_releases; fi
    ;;
  soak)
    need_wasm; need_python
    case ${2:-} in
      account) filters=(faults::account::seeded) ;;
      infra) filters=(infra::edits) ;;
      objects) need_kubernetes; filters=(kubernetes::seeded) ;;
      *) filters=("faults::seeded::${2:-}" "faults::garbage::${2:-none}") ;;
    esac
    EKSTEP_SEEDS=${1:-0..10000} cargo test --locked --workspace --config profile.dev.opt-level=2 --test scenarios -- "${filters[@]}" --nocapture
    ;;
  mutants) need_wasm; need_python; tests/mutants.sh "$@" ;;
  bless) need_wasm; need_python; EKSTEP_BLESS=1 cargo test --locked --workspace --test scenarios --test definitions _are_current ;;
  freeze) need_wasm; need_servers; cargo test --locked --workspace --test scenarios -- --ignored compat::freeze ;;
  bench)
    need_wasm; need_python; need_terraform; need_kubernetes; need_conda time time
    cargo build --locked --release --package ekstep --package ekstep-operator --package ekstep-bench --bins --example probe
    EKSTEP=${CARGO_TARGET_DIR:-target}/release/ekstep js/run build
    python3 -B bench/race.py "$@"
    ;;
  dist)
    need_wasm
    cargo build --locked --release --package ekstep --package ekstep-operator
    dist/build.sh
    [ "${1:-}" != --verify ] || { need_python; dist/verify.sh; }
    ;;
  build) need_wasm; cargo build --locked --release --package ekstep --package ekstep-operator ;;
  lint)
    [ $# -gt 0 ] || set -- python rust component javascript
    for part; do
      declare -F "lint_$part" >/dev/null || fail "\`$part\` is no part to lint: see ./x help"
      "lint_$part"
    done
    ;;
  install) need_servers; js/run install ;;
  help | -h | --help) usage ;;
  *) usage >&2; exit 1 ;;
esac
