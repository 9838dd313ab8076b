# Everything that the build needs, without root. `make deps` installs this into .deps
# where it cannot use apt.
name: pfwkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cmake >=3.21
  - make
  - pkg-config
  - python >=3.11,<3.15 # DFTracer 2.2 has no later wheels
  - cmocka
  - isa-l
  - libdeflate
  - lz4-c
  - rocksdb
  - xxhash
  - zlib
  - zstd
