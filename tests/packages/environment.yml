# What builds and checks the Python package. The compiler and the C++ libraries are those of build/release.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python
  - pip
  - pybind11 >=3.1
  - scikit-build-core >=1.1
  - pandas
  - pandas-stubs
  - pytest
  - mypy =2.3
  - ruff =0.16
  - nbclient
  - ipykernel
  - matplotlib-base
