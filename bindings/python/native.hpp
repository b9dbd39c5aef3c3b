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
  bool in_place = false;  ///< See `Directions::in_place`.

  /// The clip that lies `bytes` further on.
  [[nodiscard]] Clip moved(std::ptrdiff_t bytes) const {
    Clip result = *this;
    for (Plane& plane : result.first.planes) plane.data += plane.data != nullptr ? bytes : 0;
    result.first.alpha.data += result.first.alpha.data != nullptr ? bytes : 0;
    return result;
  }

  [[nodiscard]] Frame frame(std::int64_t index) const { return moved(index * stride).first; }
};

/// File names are bytes, since they need not be UTF-8.
[[nodiscard]] inline std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

void bind_values(nb::module_& module);
void bind_encoder(nb::module_& module);
void bind_transcode(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_recording(nb::module_& module);
void bind_recording_batch(nb::module_& module);

}  // namespace vpipe::python
