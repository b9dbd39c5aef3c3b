#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>

namespace vpipe::gpu {

/// How a GPU can run a build's kernels, from worst to best.
enum class KernelCode { none, ptx, machine_code };

/// `target` is as in CMAKE_CUDA_ARCHITECTURES, such as "80-real" or "90a". `capability` is 90 for 9.0.
inline KernelCode code_of_target(std::string_view target, int capability, bool is_integrated) {
  int built_for = 0;
  const char* const end = target.data() + target.size();
  const std::string_view suffix(std::from_chars(target.data(), end, built_for).ptr, end);
  if (built_for == 0) return KernelCode::machine_code;  // Only nvcc knows what such a name stands for.
  const bool is_same = capability == built_for;
  const bool is_in_family = capability >= built_for && capability / 10 == built_for / 10;
  const bool is_specific = suffix.starts_with('a');
  // A GPU runs the machine code of an earlier one of its major version, except on Jetson.
  if (!suffix.ends_with("-virtual") && (is_specific || is_integrated ? is_same : is_in_family))
    return KernelCode::machine_code;
  const bool compiles = is_specific               ? is_same
                        : suffix.starts_with('f') ? is_in_family
                                                  : capability >= built_for;
  return compiles && !suffix.ends_with("-real") ? KernelCode::ptx : KernelCode::none;
}

/// The best of `targets`, which have commas between them.
inline KernelCode code_for(std::string_view targets, int capability, bool is_integrated) {
  KernelCode best = KernelCode::none;
  for (std::size_t start = 0, end = 0; start <= targets.size(); start = end + 1) {
    end = std::min(targets.find(',', start), targets.size());
    best = std::max(best, code_of_target(targets.substr(start, end - start), capability, is_integrated));
  }
  return best;
}

}  // namespace vpipe::gpu
