#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "bindings/nvenc/api/versions.hpp"
#include "bindings/nvenc/session/cuda.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::nvenc {

/// Where a frame's planes lie in one block of memory.
struct Surface {
  NV_ENC_BUFFER_FORMAT format;
  std::uint32_t width;
  std::uint32_t height;
  std::uint32_t pitch;
  std::array<std::uint32_t, 2> chroma_offsets{};  ///< 0 for a plane that follows the one before.

  [[nodiscard]] std::size_t row_bytes() const;
  [[nodiscard]] std::size_t bytes() const;
  /// The top left corner, of the stream's size.
  [[nodiscard]] Frame frame(const std::uint8_t* data, const VideoFormat& video) const;

 private:
  /// Where the chroma planes start, and then where the last one ends.
  [[nodiscard]] std::array<std::size_t, 3> offsets() const;
};

/// A session's input buffers and registered resources. Any thread may call it.
class Inputs {
 public:
  explicit Inputs(CUcontext context) : context_(context) {}

  void create_buffer(NV_ENC_CREATE_INPUT_BUFFER& params, Standard codec);
  /// How many packets must have come before the encoder has let go of the buffer.
  [[nodiscard]] std::int64_t packets_to_await(void* buffer);
  void lock_buffer(NV_ENC_LOCK_INPUT_BUFFER& params);
  void unlock_buffer(void* buffer);
  void destroy_buffer(void* buffer);
  [[nodiscard]] int buffer_count();

  void register_resource(NV_ENC_REGISTER_RESOURCE& params, Standard codec);
  void map(NV_ENC_MAP_INPUT_RESOURCE& params);
  void unmap(void* mapping);
  void unregister(void* resource);

  /// Describes an input buffer or a mapped resource. An array is
  /// copied on `stream`. The session's context must be current.
  [[nodiscard]] Frame frame(void* input, const VideoFormat& video, CUstream stream);
  /// Call it once that has been submitted as the session's frame `number`.
  void hold(void* input, std::int64_t number);

 private:
  struct Buffer {
    Surface surface;
    CudaMemory memory;
    bool is_locked = false;
    std::int64_t last_frame = -1;
  };

  struct Resource {
    Surface surface;
    const std::uint8_t* data = nullptr;
    CUarray array = nullptr;
    CudaMemory copy{};  ///< Of the array, in rows. It is what `data` points to.
  };

  Buffer& buffer_of(void* handle);
  Resource& resource_of(void* handle);

  CUcontext context_;
  std::mutex mutex_;
  std::optional<PrimaryStreamFence> fence_;  ///< It is made for the first resource.
  std::map<void*, Buffer> buffers_;
  std::map<void*, Resource> resources_;
  std::map<void*, Resource*> mappings_;
};

}  // namespace vpipe::nvenc
