# Copy this file to .github/workflows/. docs/ci.md explains it.
name: ekstep

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

env:
  STAGE: prod
  GH_TOKEN: ${{ github.token }}
  GH_REPO: ${{ github.repository }}
  # A plan is applied only by the build of ekstep that made it, so name one exact archive.
  EKSTEP_URL: ${{ vars.EKSTEP_URL }}
  EKSTEP_SHA256: ${{ vars.EKSTEP_SHA256 }}

# With a shell named, a step fails if any command in a pipe does.
defaults:
  run:
    shell: bash

jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions: { contents: read, id-token: write, pull-requests: write }
    steps:
      - uses: actions/checkout@v5
      - &install
        name: Install ekstep
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output ekstep.tar.gz "$EKSTEP_URL"
          echo "$EKSTEP_SHA256  ekstep.tar.gz" | sha256sum --check
          tar --extract --strip-components=1 --file ekstep.tar.gz
          echo "$PWD/bin" >>"$GITHUB_PATH"
      - &read-only
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Plan
        run: ekstep plan --stage "$STAGE" --out ekstep.plan --format markdown | tee plan.md
      - uses: actions/upload-artifact@v4
        with: { name: plan, path: ekstep.plan }
      - name: Show the plan in the pull request
        env:
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file plan.md

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, id-token: write, pull-requests: read }
    steps:
      # A plan holds no secret value, so the apply reads those from the same files again.
      - uses: actions/checkout@v5
      - *install
      - name: Fetch the plan that was reviewed
        run: |
          head=$(gh api "repos/$GH_REPO/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha // empty')
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --status success \
            --commit "${head:?this commit came from no pull request}" \
            --json databaseId --jq '.[0].databaseId // empty')
          gh run download "${run:?the pull request has no plan}" --name plan
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.APPLY_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
          # An upgrade takes hours. The role's maximum session duration must allow this.
          role-duration-seconds: 21600
      - name: Apply
        run: ekstep apply --plan ekstep.plan --stage "$STAGE"

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions: { contents: read, id-token: write }
    steps:
      - uses: actions/checkout@v5
      - *install
      - *read-only
      # A plan writes nothing. With --prune it also searches for strays.
      - name: Check for drift
        run: ekstep plan --stage "$STAGE" --prune --detailed-exitcode --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
