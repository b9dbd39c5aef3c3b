// NVIDIA's header, and what every call of its API needs: statuses, handles and checked pointers.
#pragma once

#include <ffnvcodec/nvEncodeAPI.h>

#include <cstddef>
#include <map>
#include <string>

#include "vpipe/error.hpp"

namespace vpipe::nvenc {

/// Ends a call with a status. The message becomes the session's last error.
class Refusal : public Error {
 public:
  Refusal(NVENCSTATUS status, const std::string& message) : Error(message), status_(status) {}
  [[nodiscard]] NVENCSTATUS status() const { return status_; }

 private:
  NVENCSTATUS status_;
};

inline void require(bool holds, NVENCSTATUS status, const char* message) {
  if (!holds) throw Refusal(status, message);
}

/// `what` completes the sentence "vpipe has no ...".
inline void refuse_if(bool is_asked_for, const char* what) {
  if (is_asked_for) throw Refusal(NV_ENC_ERR_UNSUPPORTED_PARAM, std::string("vpipe has no ") + what);
}

[[nodiscard]] bool operator==(const GUID& a, const GUID& b);

/// Refuses the caller's pointer if reading that many bytes through it would crash.
void require_memory(const void* pointer, std::size_t bytes, const char* name);

template <class T>
T& pointee(T* pointer, const char* name) {
  require_memory(pointer, sizeof(T), name);  // NOLINT(bugprone-sizeof-expression): T may be a handle.
  return *pointer;
}

/// A handle is no address, and is never given out twice, so a stale one is always noticed.
[[nodiscard]] void* new_handle();

template <class T>
T& find(std::map<void*, T>& known, void* handle, NVENCSTATUS status, const char* message) {
  const auto found = known.find(handle);
  require(found != known.end(), handle == nullptr ? NV_ENC_ERR_INVALID_PTR : status, message);
  return found->second;
}

}  // namespace vpipe::nvenc
