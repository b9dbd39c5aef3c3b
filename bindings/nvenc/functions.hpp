// The two functions from which a caller reaches all of the API.
#pragma once

#include <cstdint>

#include "bindings/nvenc/api/statuses.hpp"

namespace vpipe::nvenc {

NVENCSTATUS get_max_version(std::uint32_t* version) noexcept;
NVENCSTATUS create_instance(NV_ENCODE_API_FUNCTION_LIST* list) noexcept;

}  // namespace vpipe::nvenc
