#!/usr/bin/env bash
# Runs cargo-mutants. `guards` mutates the engine's guards, and judges by their unit tests.
# `nodegroup` mutates the node group's code, and judges by the scenarios through the real component.
#
# For the node group, cargo-mutants calls this same script in place of cargo. Building then means
# only the component, without link-time optimisation, and testing means the test binary that was
# built beforehand.
set -euo pipefail

if [ -n "${EKSTEP_MUTANT_TESTS:-}" ]; then
  export CARGO_TARGET_DIR=$EKSTEP_MUTANT_TARGET
  case " $* " in
    " test"*" --no-run "*)
      exec cargo build -q -p ekstep-component --target wasm32-unknown-unknown --profile component \
        --config profile.component.lto='"off"' --config profile.component.codegen-units=256 \
        --config profile.component.incremental=true ;;
    " test "*)
      export EKSTEP_TEST_MODULE=$CARGO_TARGET_DIR/wasm32-unknown-unknown/component/ekstep_component.wasm
      exec "$EKSTEP_MUTANT_TESTS" \
        scenarios::{dependencies,no_change,ownership,replacement,scaling,statuses,templates,updates,upgrades}:: ;;
    *) exec cargo "$@" ;;
  esac
fi

cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/target/tools/mutants/bin
command -v cargo-mutants >/dev/null || cargo install --locked --debug --root target/tools/mutants cargo-mutants@27.1.0
subject=${1:-}
shift || true
case $subject in
  # In place, because a copy of the tree would compile every dependency again. So would testing
  # the engine alone, whose dependencies then get other features.
  guards) exec cargo-mutants mutants --in-place --timeout 60 --output target/mutants \
    --file 'crates/engine/src/guards/*.rs' --test-workspace=true --cargo-arg=--lib "$@" ;;
  nodegroup) ;;
  *) echo "usage: ./x mutants guards|nodegroup" >&2; exit 1 ;;
esac

built=$(cargo test --locked --workspace --test scenarios --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))/\1/p')
mkdir -p target/mutants
cp "$built" target/mutants/scenarios
cp "$0" target/mutants/cargo
export EKSTEP_MUTANT_TESTS=$PWD/target/mutants/scenarios EKSTEP_MUTANT_TARGET=$PWD/target/mutants
CARGO=$PWD/target/mutants/cargo cargo-mutants mutants --gitignore=true --timeout 120 --output target/mutants \
  --file 'crates/kinds-eks/src/nodegroup/{config,diff,reconcile,scaling,version}.rs' "$@"
