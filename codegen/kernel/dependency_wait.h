// Lets a kernel start while the launches before it still run. No kernel's author places the wait,
// so none can forget it.
#pragma once

#include <vector>

#include "codegen/kernel/ir.h"

namespace llmc::simt {

// Makes the kernel release its dependents at once, and wait just before it first stores to global
// memory or loads anything but weights and the step, which is parameter `step` if it has that many.
// Loads of those that need nothing from after the wait move before it. Returns, for each parameter,
// whether it is touched before the wait.
std::vector<bool> PlaceDependencyWait(Function& function, int step);

}  // namespace llmc::simt
