name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, test-haproxy, test-install, fuzz]
    env:
      DBTEST_MODE: container
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # test-install fetches from this clone
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.27"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - if: matrix.target == 'test-haproxy'
        run: sudo apt-get update && sudo apt-get install -y haproxy
      - run: make ${{ matrix.target }}
