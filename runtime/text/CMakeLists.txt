pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

llmc_library(text
  SOURCES normalizer.cc pair_merger.cc reply.cc sampler.cc special_tokens.cc text_stream.cc
    tokenizer.cc utf8.cc word_piece.cc word_splitter.cc
  DEPS llmc_cpu_kernels llmc_schema PkgConfig::pcre2 PkgConfig::utf8proc)
target_compile_definitions(llmc_text PRIVATE PCRE2_CODE_UNIT_WIDTH=8)

llmc_library(generation SOURCES generation.cc DEPS llmc_engine llmc_text)
