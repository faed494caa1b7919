# The independent oracles that `./dev conformance` compares llmc with.
name: llmc-oracles
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.12.*
  - gguf
  - llama.cpp * cpu*
  - pytest
  - pytorch-cpu
  - sentencepiece
  - transformers 5.17.*
