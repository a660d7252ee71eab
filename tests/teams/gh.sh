#!/usr/bin/env bash
# Stands in for GitHub's command. It knows pull request 7, whose head was planned by run 42.
case "$*" in
  "pr comment 7 --body-file "*) cp "${!#}" "$HOME/comment.md" ;;
  "api repos/acme/shop/commits/merged/pulls "*) echo head ;;
  "api "*) ;;
  "run list "*"--commit head "*) echo 42 ;;
  "run download 42 --name plan") cp "$HOME"/artifacts/plan/* . ;;
  *) echo "gh: unexpected arguments: $*" >&2; exit 1 ;;
esac
