# CTest reads this before it starts any test, so every test that reaches Vulkan, in any folder, runs
# on lavapipe under the validation layers. A message of theirs ends the process with SIGTRAP.
set(ENV{VK_LOADER_DRIVERS_SELECT} "lvp_*")
set(ENV{VK_INSTANCE_LAYERS} VK_LAYER_KHRONOS_validation)
set(ENV{VK_LAYER_VALIDATE_SYNC} true)
set(ENV{VK_LAYER_REPORT_FLAGS} error,warn,perf)
set(ENV{VK_LAYER_DEBUG_ACTION} VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK)
set(ENV{VK_LAYER_CHECK_SHADERS_CACHING} false)

# Tests spend far longer compiling kernels than running them, and this halves that.
set(ENV{GALLIVM_PERF} nopt)
