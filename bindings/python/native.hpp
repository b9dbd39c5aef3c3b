// What the parts of vpipe._native share. The package's Python code checks all that it passes in.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstdint>
#include <string>

#include "bindings/python/gil.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::python {

/// The longest that a call waits before Python may look for Ctrl-C.
inline constexpr std::chrono::milliseconds kTick{50};

/// What a DLPack producer exported. It keeps the memory alive.
struct Tensor {
  nb::ndarray<nb::ro> array;
  Memory memory = Memory::host;
  void* cuda_stream = nullptr;

  [[nodiscard]] std::ptrdiff_t byte_stride(std::size_t axis) const {
    return array.stride(axis) * static_cast<std::ptrdiff_t>(array.itemsize());
  }
};

/// Frames that lie `stride` bytes apart in a tensor.
struct Clip {
  Frame first{};
  std::ptrdiff_t stride = 0;
  std::int64_t count = 1;

  [[nodiscard]] Frame frame(std::int64_t index) const {
    Frame result = first;
    for (Plane& plane : result.planes) plane.data += plane.data != nullptr ? index * stride : 0;
    result.alpha.data += result.alpha.data != nullptr ? index * stride : 0;
    return result;
  }
};

/// File names are bytes, since they need not be UTF-8.
[[nodiscard]] inline std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

void bind_values(nb::module_& module);
void bind_encoder(nb::module_& module);
void bind_files(nb::module_& module);
void bind_analysis(nb::module_& module);

}  // namespace vpipe::python
