// The door of the API. A call goes to the session that its handle names, which is ours or the driver's. No
// exception leaves.
#pragma once

#include <memory>
#include <type_traits>

#include "bindings/nvenc/session/session.hpp"

namespace vpipe::nvenc {

using FunctionList = NV_ENCODE_API_FUNCTION_LIST;

struct Route {
  std::unique_ptr<Session> session{};  ///< Null if the session is the driver's.
  FunctionList driver{};
  std::mutex mutex{};
  std::string last_error{};
};

/// Throws unless `handle` is an open session's.
[[nodiscard]] std::shared_ptr<Route> route_of(void* handle);

/// Gives the exception that is being handled its status. Its message becomes the last error of this thread,
/// and of `route` unless that is null.
[[nodiscard]] NVENCSTATUS report_exception(Route* route) noexcept;

NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS* params, void** handle) noexcept;
NVENCSTATUS destroy_session(void* handle) noexcept;
const char* last_error(void* handle) noexcept;

/// `kSlot` is a member of the list, or the offset of one that older headers lack.
template <auto kSlot, class Function>
Function& slot_of(FunctionList& list) {
  if constexpr (std::is_member_pointer_v<decltype(kSlot)>) {
    return list.*kSlot;
  } else {
    return *reinterpret_cast<Function*>(reinterpret_cast<char*>(&list) + kSlot);
  }
}

template <auto kSlot, auto kOurs, class... Arguments>
NVENCSTATUS dispatch(void* handle, Arguments... arguments) {
  std::shared_ptr<Route> route;
  try {
    route = route_of(handle);
    if (!route->session) {
      const auto theirs = slot_of<kSlot, NVENCSTATUS (*)(void*, Arguments...)>(route->driver);
      return theirs != nullptr ? theirs(handle, arguments...) : NV_ENC_ERR_UNIMPLEMENTED;
    }
    if constexpr (std::is_void_v<decltype(kOurs(*route->session, arguments...))>) {
      kOurs(*route->session, arguments...);
      return NV_ENC_SUCCESS;
    } else {
      return kOurs(*route->session, arguments...);
    }
  } catch (...) {
    return report_exception(route.get());
  }
}

/// Fills a slot of the list. `kOurs` takes a `Session` in the handle's place, and may return nothing for
/// success.
template <auto kSlot, auto kOurs>
void offer(FunctionList& list) {
  [&]<class Result, class... Arguments>(Result (* /*ours*/)(Session&, Arguments...)) {
    slot_of<kSlot, NVENCSTATUS (*)(void*, Arguments...)>(list) = &dispatch<kSlot, kOurs, Arguments...>;
  }(kOurs);
}

}  // namespace vpipe::nvenc
