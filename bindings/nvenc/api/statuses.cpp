#include "bindings/nvenc/api/statuses.hpp"

#include <atomic>
#include <bit>
#include <cstring>

#include "src/base/readable.hpp"

namespace vpipe::nvenc {

bool operator==(const GUID& a, const GUID& b) {
  return std::memcmp(&a, &b, sizeof(GUID)) == 0;
}

void require_memory(const void* pointer, std::size_t bytes, const char* name) {
  if (pointer == nullptr) throw Refusal(NV_ENC_ERR_INVALID_PTR, std::string(name) + " is null");
  try {
    if (bytes > 0) require_readable(pointer, static_cast<const char*>(pointer) + bytes - 1, name);
  } catch (const UsageError&) {
    throw Refusal(NV_ENC_ERR_INVALID_PTR, std::string(name) + " does not point to host memory of its size");
  }
}

void* new_handle() {
  // No process has memory this high, so a session of the driver's never has the same handle.
  static std::atomic<std::uintptr_t> next = std::uintptr_t{0x76} << 56;
  return std::bit_cast<void*>(next += 16);
}

}  // namespace vpipe::nvenc
