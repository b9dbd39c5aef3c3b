#include "bindings/c/boundary.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <new>
#include <string>

#include "vpipe/error.hpp"

namespace vpipe::c {
namespace {

// The buffer has a fixed size, so that running out of memory can be reported.
thread_local char last_error[1024];

vpipe_status report(vpipe_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

void check_size(std::size_t size, const char* name) {
  constexpr std::size_t kLargest = 4096;  // A larger size must be uninitialised.
  if (size > sizeof size && size <= kLargest && size % sizeof size == 0) return;
  throw UsageError("the size member of `" + std::string(name) + "` must be the struct's sizeof, not " +
                   std::to_string(size));
}

}  // namespace

vpipe_status report_exception() noexcept {
  try {
    throw;
  } catch (const UsageError& error) {
    return report(VPIPE_ERROR_USAGE, error.what());
  } catch (const std::bad_alloc&) {
    return report(VPIPE_ERROR_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(VPIPE_ERROR, error.what());
  } catch (...) {
    return report(VPIPE_ERROR, "a callback threw something that is not a std::exception");
  }
}

void reject_null(const char* name) {
  throw UsageError("`" + std::string(name) + "` is null");
}

int in_range(std::int64_t value, int first, int last, const char* name) {
  if (value >= first && value <= last) return static_cast<int>(value);
  throw UsageError("`" + std::string(name) + "` cannot be " + std::to_string(value));
}

std::size_t size_of(const void* theirs, const char* name) {
  const std::size_t size = required(static_cast<const std::size_t*>(theirs), name);
  check_size(size, name);
  return size;
}

void copy_in(const void* theirs, void* ours, std::size_t our_size, const char* name) {
  const std::size_t their_size = size_of(theirs, name);
  const std::size_t shared = std::min(their_size, our_size);
  const auto* bytes = static_cast<const char*>(theirs);
  if (std::any_of(bytes + shared, bytes + their_size, [](char byte) { return byte != 0; })) {
    throw UsageError("`" + std::string(name) + "` sets a member that is newer than this libvpipe, " +
                     vpipe_version());
  }
  std::memcpy(ours, theirs, shared);
}

void copy_out(const void* ours, std::size_t our_size, void* theirs, std::size_t their_size,
              const char* name) {
  if (theirs == nullptr) reject_null(name);
  check_size(their_size, name);
  std::memset(theirs, 0, their_size);
  std::memcpy(theirs, ours, std::min(their_size, our_size));
  std::memcpy(theirs, &their_size, sizeof their_size);
}

const void* element_of(const void* array, std::size_t index, const char* name) {
  const std::size_t stride = size_of(array, name);
  const void* element = static_cast<const char*>(array) + index * stride;
  if (size_of(element, name) != stride) {
    throw UsageError("element " + std::to_string(index) + " of `" + name +
                     "` has another size than the first");
  }
  return element;
}

}  // namespace vpipe::c

const char* vpipe_last_error() {
  return vpipe::c::last_error;
}
