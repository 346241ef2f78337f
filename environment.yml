# All that builds fabricast without root. docs/guides/install.md has the commands.
name: fabricast
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64 >=16
  - cmake >=4.4
  - ninja
  - cli11
  - libabseil
  - libboost-headers
  - libiconv
  - libpcap
  - libsqlite
  - nlohmann_json
  - yaml
  - simdjson
  - tbb-devel
  - tomlplusplus
  # - protozero  # adds the reader of Chakra traces, if your mirror has it
  - zlib
  # The Python package
  - python >=3.11
  - pip
  - pybind11 >=3.1
  - scikit-build-core >=1.1
  - pandas
