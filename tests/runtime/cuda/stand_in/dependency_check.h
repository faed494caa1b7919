// Launches run one after another here, so a race between them changes no result. Instead, what each
// thread touches before its dependency wait is noted, and whatever could race is a fault.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "tests/runtime/cuda/stand_in/device_memory.h"
#include "tests/runtime/cuda/stand_in/kernel_image.h"

namespace llmc::stand_in {

// A dependent launch may start while those before it still run.
void BeginLaunch(absl::Span<const Window> arguments, bool dependent);

// These are called by a running thread. The window is one of the launch's arguments.
void NoteRelease();
void NoteWait();
void NoteAccess(const Window& window, bool stores, int line);

// A kernel may store only to what its plan marks as written. If it is dependent, or releases or
// waits at all, then all its `threads` must wait. Until they do, they may only load, from what the
// plan marks as early, and from no allocation that an overlapping launch stores to.
void EndLaunch(const KernelImage& image, uint64_t threads);

}  // namespace llmc::stand_in
