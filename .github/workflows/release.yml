# Builds a binary and a wheel for each system, and tries each. A tag such as v0.1.0 also drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, archiver: tarfile, ending: tar.gz }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, archiver: tarfile, ending: tar.gz }
          - { target: aarch64-apple-darwin, runner: macos-15, archiver: tarfile, ending: tar.gz }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, archiver: zipfile, ending: zip }
    env:
      NAME: patterdale-${{ matrix.target }}
      ARCHIVE: dist/patterdale-${{ matrix.target }}.${{ matrix.ending }}
      ARCHIVER: ${{ matrix.archiver }}
      BUILD_BINARY: >-
        cargo install --locked --path . --features documents,neural,remote --target ${{ matrix.target }} --root binary
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The oldest Python that the wheel is for
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" python/Cargo.toml

      - name: Gather the licences
        run: |
          mkdir dist "$NAME"
          cp LICENSE-APACHE LICENSE-MIT "$NAME"
          cp share/headwords.md "$NAME/NOTICE-WordNet.md"
          cp "$NAME"/* python

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: stable
          # Built in the wheel's container, the binary needs no newer glibc.
          before-script-linux: ${{ env.BUILD_BINARY }}
          args: --release --locked --strip --auditwheel check --manifest-path python/Cargo.toml --out dist
      - name: Try the wheel
        run: python tests/outside/check_wheel.py dist/*.whl

      - name: Build the binary
        if: runner.os != 'Linux'
        env:
          # Without Python beside it, Microsoft's C library may not be installed.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
        run: $BUILD_BINARY
      - name: Pack the binary
        run: |
          cp binary/bin/* "$NAME"
          python -m "$ARCHIVER" --create "$ARCHIVE" "$NAME"
      - name: Try the binary
        run: |
          python -m "$ARCHIVER" --extract "$ARCHIVE" trial
          cd trial
          "$NAME/patterdale" quickstart | grep 'BM25 .*0\.3937'

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum patterdale-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" \
            --notes "CHANGELOG.md has the changes, and docs/installing.md says which file to take." \
            patterdale-* SHA256SUMS
