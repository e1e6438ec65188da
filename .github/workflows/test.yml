# Runs the test suite and `theatre doctor` on each system, with each Godot that Theatre supports.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Godot ${{ matrix.godot }} on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
        godot: ["4.5.1", "4.6.3", "4.7"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      # `cargo xtask` downloads this release, and checks it against the checksums that Godot's makers publish.
      THEATRE_GODOT_VERSION: ${{ matrix.godot }}
      RUSTUP_TOOLCHAIN: stable
      CARGO_INCREMENTAL: "0"
      # A snapshot that differs fails, and is not written.
      INSTA_UPDATE: "no"
    defaults:
      run:
        # Every runner has this shell. Git Bash has a `link` of its own, which can shadow the linker.
        shell: pwsh
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - name: Install what a game in a window needs
        if: runner.os == 'Linux'
        run: >-
          sudo apt-get update && sudo apt-get install --yes xvfb xdotool openbox
          libgl1 libglx-mesa0 libgl1-mesa-dri libxcursor1 libxi6 libxinerama1 libxrandr2 libxkbcommon0
      - id: fetch
        run: cargo xtask fetch
      - name: Run theatre doctor
        run: |
          $env:GODOT_PATH = (Get-Content .deps/tools.json -Raw | ConvertFrom-Json).godot
          cargo run --bin theatre -- doctor
      - if: ${{ !cancelled() && steps.fetch.outcome == 'success' }}
        run: cargo xtask test
