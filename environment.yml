# Everything that rankbench needs, without root: see docs/install.md.
# For the `cpu` variants alone, leave out the lines from cuda-version on.
name: rankbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - make
  - pkg-config
  - gcc_linux-64=13
  - gxx_linux-64=13
  - openmpi
  - libhwloc
  - yaml
  - zlib
  - metis
  - cmocka
  - python>=3.10
  - numpy
  - scipy
  - pandas
  - matplotlib-base
  - pyyaml
  - pytest
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cccl
  - cuda-nvtx-dev
  - libcusparse-dev
  - libcurand-dev
  - nccl
