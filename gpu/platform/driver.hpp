#pragma once

// What takes a real driver. The header in cuda/ documents each name.

#ifdef VPIPE_EMULATED
#include "gpu/platform/emulator/driver.hpp"
#else
#include "gpu/platform/cuda/driver.hpp"
#endif
