#include "clip.hpp"

#include <string>
#include <utility>

#include "common/console.hpp"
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

  for (Buffer decoded = allocate(); reader.next();) {
    if ((pictures_.size() + 1) * bytes > kMostBytes) {
      note("looping only the first " + std::to_string(size()) + " frames, to bound memory");
      break;
    }
    reader.copy_to(io::packed_picture(decoded.get(), format_));
    pictures_.push_back(options.from_device ? device_copy(gpu.value(), decoded, bytes)
                                            : std::exchange(decoded, allocate()));
  }
}

Frame Clip::frame(std::int64_t index, void* cuda_stream) const {
  return {.planes = as_picture(io::packed_picture(pictures_[index % size()].get(), format_)),
          .pts = index,
          .memory = memory_,
          .cuda_stream = cuda_stream};
}

}  // namespace vpipe::tools
