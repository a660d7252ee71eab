#!/usr/bin/env bash
# Installs ekstep from the Cargo packages in a folder, with no registry of ours.
# usage: install-packages.sh FOLDER [FLAGS OF cargo install]
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for package in "${1:?give the folder of the .crate files}"/*.crate; do tar -xzf "$package" -C "$scratch"; done
shift
command=$(echo "$scratch"/ekstep-[0-9]*)
printf '\n[patch.crates-io]\n' >>"$command/Cargo.toml"
for library in "$scratch"/ekstep-[a-z]*; do
  folder=${library##*/}
  echo "${folder%-[0-9]*.*.*} = { path = \"$library\" }" >>"$command/Cargo.toml"
done
# This points the lock file at those folders, and leaves every other version as it is.
cargo metadata --quiet --format-version 1 --manifest-path "$command/Cargo.toml" >/dev/null
cargo install --locked --path "$command" "$@"
