llmc_library(weights SOURCES form.cc layout.cc packing.cc tensor.cc DEPS llmc_base)
# Their loops touch every weight of a model, and need the vectorizer.
set_source_files_properties(packing.cc tensor.cc PROPERTIES COMPILE_OPTIONS -O3)
