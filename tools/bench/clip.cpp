#include "tools/bench/clip.hpp"

#include <spdlog/spdlog.h>

#include <string>
#include <utility>

#include "vpipe/io/packed_picture.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::tools {
namespace {

// 172 frames at 1080p: far more than any cache holds, and little enough for a Jetson.
constexpr std::size_t kMostBytes = std::size_t{512} << 20;

}  // namespace

Clip::Clip(const BenchOptions& options, std::optional<int> gpu)
    : memory_(options.from_device ? Memory::device : Memory::pinned) {
  io::Reader reader(reader_options(options, options.input));
  format_ = reader.format();
  format_.time_base = {};  // `frame` gives numbers, not the clip's times.
  const std::size_t bytes = io::packed_bytes(format_);
  const auto allocate = [&] { return gpu ? pinned_memory(*gpu, bytes) : host_memory(bytes); };
  std::vector<Buffer>& pictures = copies_[gpu];
  if (options.from_device && options.streams > 1 && !options.analyze) {
    for (const int other : options.gpus) copies_.try_emplace(other);
  }

  for (Buffer decoded = allocate(); reader.next();) {
    if ((pictures.size() + 1) * bytes > kMostBytes) {
      spdlog::info("looping only the first {} frames, to bound memory", size());
      break;
    }
    reader.copy_to(io::packed_picture(decoded.get(), format_));
    for (auto& [place, copy] : copies_) {
      copy.push_back(options.from_device ? device_copy(place.value(), decoded, bytes)
                                         : std::exchange(decoded, allocate()));
    }
  }
}

Frame Clip::frame(std::int64_t index, void* cuda_stream, std::optional<int> gpu) const {
  const auto& pictures = copies_.contains(gpu) ? copies_.at(gpu) : copies_.begin()->second;
  return {.planes = as_picture(io::packed_picture(pictures[index % size()].get(), format_)),
          .pts = index,
          .memory = memory_,
          .cuda_stream = cuda_stream};
}

}  // namespace vpipe::tools
