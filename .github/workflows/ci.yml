name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95.0 && rustup component add clippy rustfmt
      # Ubuntu otherwise denies bubblewrap its user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  # The generator's bytes must not depend on the system or on a checkout's line endings.
  drift-on-windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95.0
      - run: cargo run --locked -- generate docs/pets.yaml --out target/pets
      - run: cargo xtask regen --check

  container:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env: {SPECLOOM_TOKEN: throwaway, POSTGRES_PASSWORD: throwaway}
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --detach
      - run: curl --fail --retry 30 --retry-delay 1 --retry-all-errors http://127.0.0.1:8080/health
      - run: docker compose exec -T server specloom-server run --token "$SPECLOOM_TOKEN" 'Say hello'
