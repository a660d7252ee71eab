#!/usr/bin/env bash
# Tries each way to install from outside the checkout. `./x dist --verify` runs it.
# The git route takes the last commit, so commit first.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
# The installs share the compiled dependencies, which saves most of the time.
shared=${CARGO_TARGET_DIR:-$checkout/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# In an empty folder, with nothing on the PATH. Prints the component's digest.
quickstart() (
  cd "$(mktemp -d "$scratch/run.XXXX")"
  test -x "$1/terraform-provider-ekstep"
  for command in "apply --yes" "plan --detailed-exitcode" "destroy --yes"; do
    # shellcheck disable=SC2086
    env -i HOME="$PWD" PATH=/nowhere "$1/ekstep" $command --simulate -f "$scratch"/ekstep-*/examples/quickstart.yaml >log 2>&1 ||
      { cat log >&2; exit 1; }
  done
  HOME=$PWD "$1/ekstep" inspect | grep -o 'sha256:[0-9a-f]*'
)

(cd "$checkout/target/dist" && sha256sum --quiet --check SHA256SUMS)
tar -xzf "$checkout"/target/dist/ekstep-*-*.tar.gz
(cd ekstep-* && sha256sum --quiet --check SHA256SUMS)
archive=$(quickstart "$scratch"/ekstep-*/bin)
"$scratch"/ekstep-*/bin/ekstep-operator crds | cmp - "$scratch"/ekstep-*/charts/ekstep-operator/crds/ekstep.yaml
echo "the archive runs: $archive"

"$checkout/dist/install-packages.sh" "$checkout/target/dist" --quiet --root packages --target-dir "$shared"
packages=$(quickstart "$scratch/packages/bin")
echo "the Cargo packages run: $packages"

# Cargo takes a clone's crates for those of the checkout, so each must forget the other's builds.
forget() {
  rm -rf "$shared/component"
  (cd "$checkout" && cargo clean --quiet --release --workspace)
}
forget
trap 'forget; rm -rf "$scratch"' EXIT
cargo install --quiet --locked --git "file://$checkout" ekstep --root git --target-dir "$shared"
[ -d "$shared/component" ] || { echo "error: the component was not built afresh" >&2; exit 1; }
git=$(quickstart "$scratch/git/bin")
echo "the git install runs: $git"

[ "$archive" = "$git" ] && [ "$archive" = "$packages" ] || { echo "error: the digests differ" >&2; exit 1; }
