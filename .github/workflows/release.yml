name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, platform: linux-x64, binary: kubestage }
          - { runner: ubuntu-22.04-arm, platform: linux-arm64, binary: kubestage }
          - { runner: macos-15-intel, platform: darwin-x64, binary: kubestage }
          - { runner: macos-15, platform: darwin-arm64, binary: kubestage }
          - { runner: windows-2022, platform: win32-x64, binary: kubestage.exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      BINARY: ${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: cargo build --release --locked
      - name: Pack the binary
        run: tar -czf "kubestage-$PLATFORM.tar.gz" LICENSE-APACHE LICENSE-MIT -C target/release "$BINARY"
      - name: Pack the extension with it
        working-directory: editors/vscode
        run: |
          npm ci
          npm run package -- --target "$PLATFORM" --server "../../target/release/$BINARY"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            kubestage-*.tar.gz
            editors/vscode/*.vsix
