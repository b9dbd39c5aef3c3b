#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

#include "src/analysis/engines.hpp"
#include "src/analysis/planes.hpp"
#include "src/base/readable.hpp"

namespace vpipe {

template <class Void>
std::string size_of(const BasicSamplePlane<Void>& plane) {
  return std::to_string(plane.width) + "x" + std::to_string(plane.height);
}

/// Checks the parts of a job. Each `name` is that of a member.
struct Checker {
  const PlaneEngine& engine;
  bool takes_floats;
  int most_side = kMaxFrameSide;

  [[noreturn]] static void refuse(const char* name, const std::string& fault) {
    throw UsageError(std::string(name) + " " + fault);
  }

  static void address(const char* name, const void* data, std::size_t alignment) {
    if (data == nullptr) refuse(name, "is null");
    if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0)
      refuse(name, "is not aligned to " + std::to_string(alignment) + " bytes");
  }

  void reach(const void* first, const void* last, Memory memory, const char* name) const {
    if (memory < Memory::host || memory > Memory::device) refuse(name, "is in an unknown kind of memory");
    memory == Memory::device ? engine.check_device_memory(first, last, name)
                             : require_readable(first, last, name);
  }

  template <class Void>
  void plane(const char* name, const BasicSamplePlane<Void>& plane) const {
    constexpr std::ptrdiff_t kMostPitch = 0x7fffffff;  // That CUDA can copy.
    if (plane.samples == SampleType::uint16)
      refuse(name, "cannot have 16-bit integers, which only frames may");
    if (plane.samples < SampleType::integer || plane.samples > SampleType::float32)
      refuse(name, "has an unknown sample type");
    if (plane.samples != SampleType::integer && !takes_floats) refuse(name, "must have 8-bit samples");
    address(name, plane.data, sample_bytes(plane.samples));
    if (std::min(plane.width, plane.height) < 1 || std::max(plane.width, plane.height) > most_side)
      refuse(name, "must have 1 to " + std::to_string(most_side) + " samples a side, not " + size_of(plane));
    if (plane.pitch < -kMostPitch || plane.pitch > kMostPitch ||
        plane.pitch % sample_bytes(plane.samples) != 0 ||
        static_cast<std::size_t>(std::abs(plane.pitch)) < row_bytes(plane)) {
      refuse(name, "cannot have a pitch of " + std::to_string(plane.pitch) + " for rows of " +
                       std::to_string(row_bytes(plane)) + " bytes");
    }
    const std::uint8_t* first = lowest_row(plane);
    reach(first, first + (plane.height - 1) * std::abs(plane.pitch) + row_bytes(plane) - 1, plane.memory,
          name);
  }

  template <class Void>
  void plane_like(const char* name, const BasicSamplePlane<Void>& second, const SamplePlane& first) const {
    plane(name, second);
    if (second.width != first.width || second.height != first.height)
      refuse(name, "is " + size_of(second) + ", but the plane is " + size_of(first));
    if (second.samples != first.samples) refuse(name, "has another sample type than the plane");
  }

  template <class Record>
  void records(const char* name, const Records<Record>& records, std::size_t count) const {
    if (records.size != count)
      refuse(name, "must have a size of " + std::to_string(count) + ", not " + std::to_string(records.size));
    address(name, records.data, alignof(Record));
    reach(records.data, reinterpret_cast<const char*>(records.data + count) - 1, records.memory, name);
  }
};

}  // namespace vpipe
