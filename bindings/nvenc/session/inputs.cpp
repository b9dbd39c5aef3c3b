#include "bindings/nvenc/session/inputs.hpp"

#include <algorithm>
#include <utility>

#include "bindings/nvenc/api/capabilities.hpp"

namespace vpipe::nvenc {
namespace {

bool is_rgb(NV_ENC_BUFFER_FORMAT format) {
  return format == NV_ENC_BUFFER_FORMAT_ARGB || format == NV_ENC_BUFFER_FORMAT_ABGR;
}

bool is_deep(NV_ENC_BUFFER_FORMAT format) {
  return format == NV_ENC_BUFFER_FORMAT_YUV420_10BIT;
}

bool has_one_chroma_plane(NV_ENC_BUFFER_FORMAT format) {
  return format == NV_ENC_BUFFER_FORMAT_NV12 || is_deep(format);
}

void require_sound(const Surface& surface, Standard codec) {
  refuse_if(std::ranges::count(input_formats(codec), surface.format) == 0,
            "other input formats than NV12, YV12, IYUV, ARGB and ABGR, and YUV420_10BIT for HEVC");
  require(
      std::min(surface.width, surface.height) > 0 && std::max(surface.width, surface.height) <= kMaxFrameSide,
      NV_ENC_ERR_INVALID_PARAM, "an input's width and height are from 1 to 32767");
}

}  // namespace

std::size_t Surface::row_bytes() const {
  return std::size_t{width} * (is_rgb(format) ? 4 : is_deep(format) ? 2 : 1);
}

std::array<std::size_t, 3> Surface::offsets() const {
  const std::size_t first = chroma_offsets[0] != 0 ? chroma_offsets[0] : std::size_t{pitch} * height;
  const std::size_t rows = (height + 1) / 2;
  if (has_one_chroma_plane(format)) return {first, 0, first + rows * pitch};
  const std::size_t plane = rows * ((std::size_t{pitch} + 1) / 2);
  const std::size_t second = chroma_offsets[1] != 0 ? chroma_offsets[1] : first + plane;
  return {first, second, second + plane};
}

std::size_t Surface::bytes() const {
  return is_rgb(format) ? std::size_t{pitch} * height : offsets().back();
}

Frame Surface::frame(const std::uint8_t* data, const VideoFormat& video) const {
  require(std::cmp_greater_equal(width, video.width) && std::cmp_greater_equal(height, video.height),
          NV_ENC_ERR_INVALID_PARAM, "the input is smaller than encodeWidth and encodeHeight");
  Frame frame{.planes = {Plane{data, pitch}}};
  FrameFormat described{.width = video.width, .height = video.height, .full_range = video.color.full_range};
  if (is_rgb(format)) {
    // NVENC names the channels of a little-endian word. Its matrix is BT.601, unless the stream names one.
    constexpr int kBt601 = 6;
    described.pixels = format == NV_ENC_BUFFER_FORMAT_ARGB ? PixelFormat::bgra : PixelFormat::rgba;
    described.color.matrix = kBt601;
    frame.format = described;
    return frame;
  }
  const auto [first, second, end] = offsets();
  if (has_one_chroma_plane(format)) {
    described.pixels = is_deep(format) ? PixelFormat::p010 : PixelFormat::nv12;
    frame.planes[1] = {data + first, pitch};
    frame.format = described;
    return frame;
  }
  const bool is_swapped = format == NV_ENC_BUFFER_FORMAT_YV12;
  frame.planes[is_swapped ? 2 : 1] = {data + first, (pitch + 1) / 2};
  frame.planes[is_swapped ? 1 : 2] = {data + second, (pitch + 1) / 2};
  if (video.bit_depth > 8) frame.format = described;
  return frame;
}

Inputs::Buffer& Inputs::buffer_of(void* handle) {
  return find(buffers_, handle, NV_ENC_ERR_INVALID_PARAM, "that is no input buffer of this session");
}

Inputs::Resource& Inputs::resource_of(void* handle) {
  return find(resources_, handle, NV_ENC_ERR_RESOURCE_NOT_REGISTERED,
              "that is no registered resource of this session");
}

void Inputs::create_buffer(NV_ENC_CREATE_INPUT_BUFFER& params, Standard codec) {
  refuse_if(params.pSysMemBuffer != nullptr, "input buffers in the caller's own memory");
  Surface surface{params.bufferFmt, params.width, params.height, 0};
  require_sound(surface, codec);
  surface.pitch = (surface.row_bytes() + 63) / 64 * 64;
  Buffer buffer{surface, pinned_memory(context_, surface.bytes())};
  std::fill_n(buffer.memory.get(), surface.bytes(), 0);
  const std::lock_guard lock(mutex_);
  buffers_.emplace(params.inputBuffer = new_handle(), std::move(buffer));
}

/// Frames are read in order, and the first n packets need at least the first n frames.
std::int64_t Inputs::packets_to_await(void* buffer) {
  const std::lock_guard lock(mutex_);
  return buffer_of(buffer).last_frame + 1;
}

void Inputs::lock_buffer(NV_ENC_LOCK_INPUT_BUFFER& params) {
  const std::lock_guard lock(mutex_);
  Buffer& buffer = buffer_of(params.inputBuffer);
  require(!std::exchange(buffer.is_locked, true), NV_ENC_ERR_INVALID_CALL,
          "the input buffer is locked already");
  params.bufferDataPtr = buffer.memory.get();
  params.pitch = buffer.surface.pitch;
}

void Inputs::unlock_buffer(void* buffer) {
  const std::lock_guard lock(mutex_);
  require(std::exchange(buffer_of(buffer).is_locked, false), NV_ENC_ERR_INVALID_CALL,
          "the input buffer is not locked");
}

void Inputs::destroy_buffer(void* buffer) {
  const std::lock_guard lock(mutex_);
  buffers_.erase(buffer);
}

int Inputs::buffer_count() {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(buffers_.size());
}

void Inputs::register_resource(NV_ENC_REGISTER_RESOURCE& params, Standard codec) {
  const bool is_array = params.resourceType == NV_ENC_INPUT_RESOURCE_TYPE_CUDAARRAY;
  refuse_if(!is_array && params.resourceType != NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR,
            "other resources than CUDA's device pointers and arrays");
  refuse_if(params.bufferUsage != NV_ENC_INPUT_IMAGE, "other use for a resource than as an input image");
  require(params.resourceToRegister != nullptr, NV_ENC_ERR_INVALID_PTR, "resourceToRegister is null");
  Resource resource{
      {params.bufferFormat, params.width, params.height, params.pitch, chroma_offsets_of(params)}};
  Surface& surface = resource.surface;
  require_sound(surface, codec);

  const ContextScope scope(context_);
  if (is_array) {
    require_memory(params.resourceToRegister, 1, "the array's handle");
    resource.array = static_cast<CUarray>(params.resourceToRegister);
    const auto [row_bytes, rows] = size_of(resource.array);
    surface.pitch = row_bytes;
    require(row_bytes >= surface.row_bytes() && row_bytes * rows >= surface.bytes(),
            NV_ENC_ERR_RESOURCE_REGISTER_FAILED, "the array is too small for that width, height and format");
    resource.copy = device_memory(context_, surface.bytes() + row_bytes);
    resource.data = resource.copy.get();
  } else {
    require(surface.pitch >= surface.row_bytes(), NV_ENC_ERR_INVALID_PARAM,
            "the pitch is less than a row's bytes");
    require(is_known_to_cuda(params.resourceToRegister), NV_ENC_ERR_RESOURCE_REGISTER_FAILED,
            "resourceToRegister is no device pointer: is it on the host, or freed?");
    resource.data = static_cast<const std::uint8_t*>(params.resourceToRegister);
  }
  const std::lock_guard lock(mutex_);
  if (!fence_) fence_.emplace(gpu_of(context_));
  resources_.emplace(params.registeredResource = new_handle(), std::move(resource));
}

void Inputs::map(NV_ENC_MAP_INPUT_RESOURCE& params) {
  const std::lock_guard lock(mutex_);
  Resource& resource = resource_of(params.registeredResource);
  mappings_.emplace(params.mappedResource = new_handle(), &resource);
  params.mappedBufferFmt = resource.surface.format;
}

void Inputs::unmap(void* mapping) {
  const std::lock_guard lock(mutex_);
  find(mappings_, mapping, NV_ENC_ERR_RESOURCE_NOT_MAPPED, "that is no mapped resource of this session");
  mappings_.erase(mapping);
}

/// Freeing an array's copy waits for the work that reads it.
void Inputs::unregister(void* resource) {
  const std::lock_guard lock(mutex_);
  std::erase_if(mappings_, [own = &resource_of(resource)](const auto& entry) { return entry.second == own; });
  resources_.erase(resource);
}

Frame Inputs::frame(void* input, const VideoFormat& video, CUstream stream) {
  const std::lock_guard lock(mutex_);
  if (const auto found = buffers_.find(input); found != buffers_.end()) {
    const Buffer& buffer = found->second;
    require(!buffer.is_locked, NV_ENC_ERR_INVALID_CALL, "the input buffer is still locked");
    Frame frame = buffer.surface.frame(buffer.memory.get(), video);
    frame.memory = Memory::pinned;
    return frame;
  }
  const Resource& resource = *find(mappings_, input, NV_ENC_ERR_INVALID_PARAM,
                                   "inputBuffer is no input buffer or mapped resource of this session");
  const Surface& surface = resource.surface;
  Frame frame = surface.frame(resource.data, video);
  frame.memory = Memory::device;
  frame.cuda_stream = stream;
  fence_->order(context_, stream);
  if (resource.array != nullptr)
    copy_array(resource.array, {surface.pitch, (surface.bytes() + surface.pitch - 1) / surface.pitch},
               resource.copy.get(), stream);
  return frame;
}

void Inputs::hold(void* input, std::int64_t number) {
  const std::lock_guard lock(mutex_);
  if (const auto found = buffers_.find(input); found != buffers_.end()) found->second.last_frame = number;
}

}  // namespace vpipe::nvenc
