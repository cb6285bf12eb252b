name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # Privileged, for the runner's /dev/kvm if it has one, and for the tests that make namespaces.
    # Without KVM, QEMU emulates the guests and the lab.
    container:
      image: debian:12
      options: --privileged --init
    env:
      PICKET_CACHE: /var/cache/picket
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: /var/cache/picket
          key: lab-${{ hashFiles('host-patches/**', 'tests/lab/**') }}
          restore-keys: lab-
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
      - run: build/picket doctor
      - run: make deb
      - uses: actions/upload-artifact@v4
        with:
          name: picket
          path: build/picket_*.deb
