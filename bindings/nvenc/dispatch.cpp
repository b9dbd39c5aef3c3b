#include "bindings/nvenc/dispatch.hpp"

#include <spdlog/spdlog.h>

#include <cstdio>
#include <string_view>

#include "bindings/nvenc/driver.hpp"

namespace vpipe::nvenc {
namespace {

// The buffer has a fixed size, so that running out of memory can be reported.
thread_local char thread_error[1024];

struct Routes {
  std::mutex mutex;
  std::map<void*, std::shared_ptr<Route>> by_handle;

  /// Never destroyed: a caller may leave its sessions open at exit, or close them after our static objects.
  static Routes& all() {
    static auto& routes = *new Routes;
    return routes;
  }
};

void add_route(void* handle, std::shared_ptr<Route> route) {
  const std::lock_guard lock(Routes::all().mutex);
  Routes::all().by_handle[handle] = std::move(route);
}

NVENCSTATUS report(NVENCSTATUS status, const char* message, Route* route) {
  std::snprintf(thread_error, sizeof thread_error, "%s", message);
  // A caller that has no session cannot ask it for the reason.
  const bool is_unseen = route == nullptr && status != NV_ENC_ERR_INVALID_PTR;
  spdlog::log(is_unseen ? spdlog::level::err : spdlog::level::info, "a call to NVENC failed: {}", message);
  if (route == nullptr) return status;
  const std::lock_guard lock(route->mutex);
  route->last_error = message;
  return status;
}

/// Empty if the GPU has no NVENC. Any other failure, such as too many sessions, is the caller's to hear.
std::optional<NVENCSTATUS> open_in_driver(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS& params, void*& handle) {
  const DriverLibrary* driver = driver_library();
  if (driver == nullptr) return std::nullopt;
  const auto route = std::make_shared<Route>();
  route->driver.version = params.apiVersion | kShape<FunctionList>.newest_revision << 16 | 7 << 28;
  NVENCSTATUS status = driver->create_instance(&route->driver);
  if (status == NV_ENC_SUCCESS) status = route->driver.nvEncOpenEncodeSessionEx(&params, &handle);
  if (status == NV_ENC_ERR_UNSUPPORTED_DEVICE || status == NV_ENC_ERR_NO_ENCODE_DEVICE) {
    if (handle != nullptr) route->driver.nvEncDestroyEncoder(std::exchange(handle, nullptr));
    return std::nullopt;
  }
  if (handle != nullptr) add_route(handle, route);
  return status;
}

}  // namespace

std::shared_ptr<Route> route_of(void* handle) {
  const std::lock_guard lock(Routes::all().mutex);
  return find(Routes::all().by_handle, handle, NV_ENC_ERR_INVALID_ENCODERDEVICE,
              "that is no open NVENC session");
}

NVENCSTATUS report_exception(Route* route) noexcept {
  try {
    try {
      throw;
    } catch (const Refusal& refusal) {
      return report(refusal.status(), refusal.what(), route);
    } catch (const UsageError& error) {
      return report(NV_ENC_ERR_INVALID_PARAM, error.what(), route);
    } catch (const std::exception& error) {
      const bool lacks_memory =
          std::string_view(error.what()).find("out of memory") != std::string_view::npos ||
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
      return report(lacks_memory ? NV_ENC_ERR_OUT_OF_MEMORY : NV_ENC_ERR_GENERIC, error.what(), route);
    }
  } catch (...) {
    return NV_ENC_ERR_OUT_OF_MEMORY;
  }
}

NVENCSTATUS open_session(NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS* params, void** handle) noexcept {
  try {
    pointee(handle, "the place for the session's handle") = nullptr;
    require(is_known_api(checked(params).apiVersion), NV_ENC_ERR_INVALID_VERSION,
            "apiVersion is not from 11.1 to 13.1");
    if (const auto status = open_in_driver(*params, *handle)) return *status;
    require(params->deviceType == NV_ENC_DEVICE_TYPE_CUDA, NV_ENC_ERR_UNSUPPORTED_DEVICE,
            "vpipe has sessions only on CUDA contexts, not on OpenGL or Direct3D");
    require_memory(params->device, 1, "the CUDA context");
    auto route = std::make_shared<Route>();
    route->session = std::make_unique<Session>(static_cast<CUcontext>(params->device));
    add_route(*handle = new_handle(), std::move(route));
    return NV_ENC_SUCCESS;
  } catch (...) {
    return report_exception(nullptr);
  }
}

NVENCSTATUS destroy_session(void* handle) noexcept {
  try {
    const std::shared_ptr<Route> route = route_of(handle);
    {
      const std::lock_guard lock(Routes::all().mutex);
      if (Routes::all().by_handle.erase(handle) == 0) return NV_ENC_ERR_INVALID_ENCODERDEVICE;
    }
    if (!route->session) return route->driver.nvEncDestroyEncoder(handle);
    route->session->close();
    return NV_ENC_SUCCESS;
  } catch (...) {
    return report_exception(nullptr);
  }
}

const char* last_error(void* handle) noexcept {
  std::unique_lock lock(Routes::all().mutex);
  const auto found = Routes::all().by_handle.find(handle);
  if (found == Routes::all().by_handle.end()) return thread_error;
  const std::shared_ptr<Route> route = found->second;
  lock.unlock();
  if (!route->session) return route->driver.nvEncGetLastErrorString(handle);
  const std::lock_guard guard(route->mutex);
  std::snprintf(thread_error, sizeof thread_error, "%s", route->last_error.c_str());
  return thread_error;
}

}  // namespace vpipe::nvenc
