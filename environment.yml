# Everything needed to build, test and lint llmc. `./dev` creates it in .envs/build.
name: llmc
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx 14.*
  - cmake
  - ninja
  - ccache
  - pkg-config
  # Libraries
  - libabseil 20260526.*
  - cli11
  - flatbuffers
  - libhwy 1.4.*
  - libutf8proc
  - nlohmann_json
  - pcre2
  - xxhash
  # CUDA. Drivers of the 580 series refuse PTX newer than 13.0.
  - cuda-version 13.0.*
  - cuda-cudart-dev
  - cuda-cuobjdump
  - cuda-driver-dev
  - cuda-nvdisasm
  - cuda-nvrtc-dev
  - libcublas-dev
  # Vulkan
  - libvulkan-headers 1.4.341.*
  - libvulkan-loader 1.4.341.*
  - spirv-headers
  - spirv-tools 2026.2.*
  # Tests and benchmarks
  - benchmark 1.9.*
  - gmock 1.17.*
  - gtest 1.17.*
  - mesa-lavapipe 26.2.*
  - vulkan-validation-layers
  # Linters
  - clang-22 22.1.0  # For the compiler headers that clang-tidy needs.
  - clang-tools 22.1.0
  - mypy
  - ruff
  - numpy
  - python 3.12.*
  # The `hf` client, for `./dev demo`
  - huggingface_hub
