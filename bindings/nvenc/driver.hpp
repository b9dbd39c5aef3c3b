// The driver's own NVENC library, which serves the GPUs that have the hardware.
#pragma once

#include <cstdint>

#include "bindings/nvenc/api/statuses.hpp"

namespace vpipe::nvenc {

struct DriverLibrary {
  NVENCSTATUS (*get_max_version)(std::uint32_t* version);
  NVENCSTATUS (*create_instance)(NV_ENCODE_API_FUNCTION_LIST* list);
};

/// Null if there is no such library, if no GPU of this machine has NVENC, or if VPIPE_NVENC is "vpipe". It
/// does not start CUDA, after which a process could not fork.
[[nodiscard]] const DriverLibrary* driver_library();

}  // namespace vpipe::nvenc
