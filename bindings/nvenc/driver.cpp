#include "bindings/nvenc/driver.hpp"

#include <dlfcn.h>
#include <link.h>
#include <spdlog/spdlog.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace vpipe::nvenc {
namespace {

template <class Signature>
Signature* symbol(void* library, const char* name) {
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

bool defers_to_driver() {
  const char* given = std::getenv("VPIPE_NVENC");
  const std::string_view choice = given != nullptr ? given : "";
  require(choice.empty() || choice == "auto" || choice == "vpipe", NV_ENC_ERR_INVALID_PARAM,
          "VPIPE_NVENC must be auto or vpipe");
  return choice != "vpipe";
}

/// The A100, the H100 and the B200 have no NVENC, and nor has any GPU that shares their compute capabilities.
/// Of any other, only the driver's library can tell.
bool may_have_nvenc() {
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (nvml == nullptr) return true;
  const auto start = symbol<int()>(nvml, "nvmlInit_v2");
  const auto stop = symbol<int()>(nvml, "nvmlShutdown");
  const auto get_count = symbol<int(unsigned*)>(nvml, "nvmlDeviceGetCount_v2");
  const auto get_device = symbol<int(unsigned, void**)>(nvml, "nvmlDeviceGetHandleByIndex_v2");
  const auto get_capability = symbol<int(void*, int*, int*)>(nvml, "nvmlDeviceGetCudaComputeCapability");
  if (!start || !stop || !get_count || !get_device || !get_capability || start() != 0) return true;
  unsigned count = 0;
  bool may = get_count(&count) != 0;
  for (unsigned i = 0; i < count; ++i) {
    void* device = nullptr;
    int major = 0;
    int minor = 0;
    if (get_device(i, &device) != 0) continue;  // A container may be denied some.
    get_capability(device, &major, &minor);
    may |= !(major == 8 && minor == 0) && major != 9 && major != 10;
  }
  stop();
  return may;
}

/// Asking the loader for the library's name would find ours again. So these are the folders that it searches,
/// and that of the driver's other libraries, which it may know only from its cache.
std::vector<std::filesystem::path> library_folders() {
  std::vector<std::filesystem::path> folders;
  void* const program = dlopen(nullptr, RTLD_LAZY);
  if (Dl_serinfo size{}; dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0) {
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    dlinfo(program, RTLD_DI_SERINFO, room.data());
    const Dl_serpath* const paths = room.front().dls_serpath;
    for (unsigned i = 0; i < size.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  }
  for (const char* name : {"libnvidia-ml.so.1", "libcuda.so.1"}) {
    link_map* map = nullptr;
    if (void* const library = dlopen(name, RTLD_LAZY);
        library != nullptr && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
      folders.push_back(std::filesystem::path(map->l_name).parent_path());
  }
  return folders;
}

std::optional<DriverLibrary> load_driver_library() {
  if (!defers_to_driver() || !may_have_nvenc()) return std::nullopt;
  for (const std::filesystem::path& folder : library_folders()) {
    const std::filesystem::path path = folder / "libnvidia-encode.so.1";
    void* const library = dlopen(path.c_str(), RTLD_LAZY);
    if (library == nullptr || dlsym(library, "vpipe_nvenc_version") != nullptr) continue;
    const DriverLibrary found{
        symbol<NVENCSTATUS(std::uint32_t*)>(library, "NvEncodeAPIGetMaxSupportedVersion"),
        symbol<NVENCSTATUS(NV_ENCODE_API_FUNCTION_LIST*)>(library, "NvEncodeAPICreateInstance")};
    if (found.get_max_version == nullptr || found.create_instance == nullptr) continue;
    spdlog::info("sessions on a GPU that has NVENC go to {}", path.string());
    return found;
  }
  return std::nullopt;
}

}  // namespace

const DriverLibrary* driver_library() {
  static const std::optional<DriverLibrary> library = load_driver_library();
  return library ? &*library : nullptr;
}

}  // namespace vpipe::nvenc
