name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
env:
  GH_TOKEN: ${{ github.token }}
jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md

  binaries:
    needs: draft
    strategy:
      matrix:
        include:
          # These need glibc 2.39 or later, as their builders have.
          - {os: ubuntu-24.04, name: linux-x86_64, programs: specloom specloom-server}
          - {os: ubuntu-24.04-arm, name: linux-aarch64, programs: specloom specloom-server}
          # The server's sandbox is bubblewrap, which only Linux has.
          - {os: macos-latest, name: macos-aarch64, programs: specloom}
          - {os: windows-latest, name: windows-x86_64, programs: specloom}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95.0
      - shell: bash
        env:
          PROGRAMS: ${{ matrix.programs }}
          ARCHIVE: specloom-${{ github.ref_name }}-${{ matrix.name }}.tar.gz
        run: |
          for program in $PROGRAMS; do
            folder=$([ "$program" = specloom ] && echo codegen || echo server)
            cargo install --locked --path "$folder" --root dist
          done
          cp LICENSE-APACHE LICENSE-MIT README.md dist/bin
          tar -czf "$ARCHIVE" -C dist/bin .
          gh release upload "$GITHUB_REF_NAME" "$ARCHIVE"

  publish:
    needs: binaries
    runs-on: ubuntu-latest
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft=false
