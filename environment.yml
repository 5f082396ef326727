# The tools that ./dev installs into .tools/ on first use. The servers are listed in tools/servers.py.
name: keywise
channels:
  - conda-forge
dependencies:
  - rust=1.96
  - rust-std-wasm32-unknown-unknown=1.96
  - nodejs=24
  - binaryen
  - python=3.12
  - pip
