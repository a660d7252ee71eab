#!/usr/bin/env bash
# Writes the archive, the npm tarball and the Cargo packages to target/dist. `./x dist` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."
release=${CARGO_TARGET_DIR:-$PWD/target}/release
out=$PWD/target/dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
rm -rf "$out"
mkdir -p "$out"
ekstep=$release/ekstep
name=ekstep-$("$ekstep" --version | cut -d' ' -f2)-$(rustc --print host-tuple)
checksum() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

archive() (
  mkdir -p "$scratch/$name"/{bin,completions,schemas}
  cp -RL README.md LICENSE charts docs examples wit "$scratch/$name"
  cd "$scratch/$name"
  cp "$ekstep" "$release"/{ekstep-operator,terraform-provider-ekstep} bin
  # The programs look here first, which spares a new machine the seconds of compiling.
  EKSTEP_CACHE_DIR=lib/ekstep bin/ekstep-operator compile
  "$ekstep" component --out ekstep.wasm >/dev/null
  "$ekstep" component --runner --out runner.wasm >/dev/null
  "$ekstep" schema >schemas/stack.json
  for page in docs/kinds/*.*.md; do
    kind=$(basename "$page" .md)
    "$ekstep" schema "$kind" >"schemas/$kind.json"
  done
  for shell in bash fish zsh; do "$ekstep" completions $shell >completions/ekstep.$shell; done
  find . -type f | LC_ALL=C sort | while read -r file; do checksum "$file"; done >../SHA256SUMS
  mv ../SHA256SUMS .
  chmod -R a+rX,go-w .
  tar -czf "$out/$name.tar.gz" -C "$scratch" "$name"
)

# A package must stand alone. So the host's gets the WIT, and the embedded one the built components.
packages() (
  mkdir "$scratch/tree"
  cp -R Cargo.toml Cargo.lock bench crates examples host-harness tests wit "$scratch/tree"
  for crate in "$scratch"/tree/{crates/*,host-harness}; do cp LICENSE README.md "$crate"; done
  cd "$scratch/tree"
  cp -R wit host-harness
  sed -i.bak 's|path: "../wit"|path: "wit"|' host-harness/src/instance.rs
  sed -i.bak '/^\[dev-dependencies\]/,$d' crates/cli/Cargo.toml
  find . -name '*.bak' -delete
  cp "$scratch/$name"/{ekstep,runner}.wasm crates/embedded
  cargo package --quiet --no-verify --workspace --exclude=ekstep-{bench,component,example-ecr,kinds-{aws,eks,kubernetes},machine,operator,resource,runner} --target-dir target
  cp target/package/*.crate "$out"
)

archive
packages
EKSTEP=$ekstep js/run pack "$out" >/dev/null
cd "$out"
checksum ./* >"$scratch/sums"
mv "$scratch/sums" SHA256SUMS
ls "$out"
