#include "gpu/backend/intake.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "gpu/platform/driver.hpp"
#include "src/image/frame_checks.hpp"
#include "src/image/gather.hpp"
#include "src/image/picture_view.hpp"
#include "src/image/pixel_layout.hpp"

namespace vpipe::gpu {

namespace {

void reserve(Pool& pool, Buffer<std::uint8_t>& buffer, std::size_t bytes) {
  if (!buffer || buffer.get_deleter().bytes < bytes) buffer = pool.take<std::uint8_t>(bytes);
}

MutablePlanes without_alpha(const MutablePicture& picture) {
  return {picture[0], picture[1], picture[2]};
}

void set_planes(Frame& frame, const Planes& planes) {
  frame.planes = {planes[0], planes[1], planes[2]};
  frame.alpha = planes[kAlphaIndex];
}

/// A job that takes each plane for rows of bytes, and so only copies them.
GatherJob copying_job(const Planes& from, const FrameFormat& format, const MutablePlanes& to) {
  GatherJob job;
  for (int i = 0; const PlaneShape& shape : shapes_of(format)) {
    job.components[i] = {
        {from[i].data, 1, from[i].pitch}, to[i].data, to[i].pitch, shape.row_bytes, shape.rows};
    ++i;
  }
  return job;
}

}  // namespace

template <class T>
Intake::Table<T>::Table(Pools& pools, std::span<const T> values) : bytes(values.size_bytes()) {
  if (values.empty()) return;
  host = pools.mapped.take<T>(values.size());
  device = pools.device.take<T>(values.size());
  std::ranges::copy(values, host.get());
}

template <class T>
void Intake::Table<T>::upload(cudaStream_t stream) const {
  if (device)
    check(cudaMemcpyAsync(device.get(), host.get(), bytes, cudaMemcpyHostToDevice, stream),
          "take a conversion's tables");
}

Intake::ConversionPlan::ConversionPlan(Pools& pools, const FrameFormat& from, const VideoFormat& to)
    : conversion(from, to), records(pools, conversion.records()), tables(pools, conversion.tables()) {
  if (const std::size_t bytes = conversion.scratch_bytes(); bytes > 0) {
    for (auto& scratch : mapped) scratch = pools.device.take<std::uint8_t>(bytes);
  }
}

Intake::Intake(Pools& pools, const VideoFormat& format, int gpu, int slots, bool lossless)
    : pools_(pools),
      format_(format),
      size_(format.width, format.height),
      gpu_(gpu),
      context_(context_of(nullptr)),
      pictures_(pools.device, slots, picture_bytes(format)),
      exceeds_depth_(pools.mapped, lossless && format.bit_depth > kBitDepth ? slots : 0, 1),
      slots_(slots) {}

Intake::~Intake() {
  // A caller's stream may still be copying into a slot, which the next encoder would get.
  for (const Slot& slot : slots_) {
    if (pools_.device.abandoned()) return;
    synchronize(slot.copied.get());
    if (slot.sent) synchronize(slot.sent.get());
  }
}

cudaError_t Intake::Slot::copy_status() const {
  const cudaError_t status = query(copied.get());
  return status == cudaSuccess && sent ? query(sent.get()) : status;
}

void Intake::Slot::await_sender(int gpu, cudaStream_t stream) {
  void* const context = context_of(stream);
  if (sender.gpu != gpu || sender.context != context) sent = make_event();
  sender = {gpu, context};
  check(cudaEventRecord(sent.get(), stream), "record an event on the frame's stream");
  awaits_copy = true;
}

void Intake::leave_other_contexts() {
  for (Slot& slot : slots_) {
    if (slot.sender.gpu != gpu_) continue;
    if (!pools_.device.abandoned()) synchronize(slot.sent.get());
    slot.sent.reset();
  }
}

/// After an error nothing tells whether the copy will yet run, so that memory is never used again.
bool Intake::settled() const {
  return std::ranges::all_of(slots_, [](const Slot& slot) { return slot.copy_status() == cudaSuccess; });
}

MutablePicture Intake::host_picture(int slot) {
  reserve(pools_.mapped, slots_[slot].pinned, picture_bytes(format_));
  return view_of({slots_[slot].pinned.get(), size_, format_.bit_depth});
}

void Intake::prepare_conversion(Slot& slot, const FrameFormat& format) {
  if (!plan_ || plan_->conversion.from() != format)
    plan_ = std::make_shared<ConversionPlan>(pools_, format, format_);
  slot.plan = plan_;
  if (const std::size_t bytes = packed_bytes(format); bytes > unconverted_bytes_) {
    unconverted_ = std::make_shared<Slab<std::uint8_t>>(pools_.device, std::ssize(slots_), bytes);
    unconverted_bytes_ = bytes;
  }
  slot.unconverted = unconverted_;
}

Frame Intake::take(int index, Frame frame, bool in_place) {
  Slot& slot = slots_[index];
  slot.given = frame.format.value_or(plain_format(format_));
  slot.checks_depth = exceeds_depth_[index] != nullptr && frame.memory == Memory::device;
  if (slot.checks_depth) *exceeds_depth_[index] = 0;
  // It is the conversion that checks the values, and that fills a grey stream's chroma.
  if (slot.checks_depth || format_.grey) frame.format = slot.given;
  slot.awaits_copy = false;
  slot.clipped.reset();
  slot.in_place.reset();
  Frame taken = frame;
  if (frame.format) prepare_conversion(slot, taken.format.emplace(gathered(slot.given, format_)));
  if (frame.memory != Memory::device) {
    if (frame.memory == Memory::host || needs_gathering(slot.given))
      set_planes(taken, take_from_host(index, frame));
    slot.packed_rows = packed_rows(taken);
    return taken;
  }
  const DeviceScope scope(gpu_);
  if (in_place && attributes_of(frame.planes[0].data).device == gpu_) {
    take_in_place(index, frame);
    return taken;
  }
  require_not_capturing(static_cast<cudaStream_t>(frame.cuda_stream));
  if (const int gpu = gpu_of_stream(slot, frame); gpu == gpu_) {
    take_from_device(index, frame);
  } else {
    set_planes(taken, take_from_other_gpu(index, frame, gpu));
    taken.memory = Memory::pinned;
    slot.packed_rows = packed_rows(taken);
  }
  return taken;
}

/// Returns the GPU of the frame's CUDA stream, which is ours or the one where the frame lies. Before CUDA
/// 12.8 the runtime cannot name a stream's device, but no other device's stream can record our event.
int Intake::gpu_of_stream(const Slot& slot, const Frame& frame) const {
  const cudaPointerAttributes place = attributes_of(frame.planes[0].data);
  if (place.type != cudaMemoryTypeDevice || place.device == gpu_) return gpu_;
  if (cudaEventRecord(slot.copied.get(), static_cast<cudaStream_t>(frame.cuda_stream)) == cudaSuccess)
    return gpu_;
  cudaGetLastError();
  return place.device;
}

/// A kernel will read the frame on `gpu`, unless that is `kAnyGpu`.
void Intake::require_readable(int index, const Frame& frame, int gpu) const {
  const FrameFormat& given = slots_[index].given;
  const PixelLayout& layout = layout_of(given.pixels);
  for (const int i : components_in(given)) {
    const auto [first, last] = extent_of(planes_of(frame), given, i);
    require_on_device(first, last, gpu, kPlaneNames[layout.component(i).plane]);
  }
}

/// Copies or gathers a frame on its own CUDA stream, which belongs to the current device.
void Intake::read_on_device(int index, const Frame& frame, const MutablePlanes& to) {
  const FrameFormat& given = slots_[index].given;
  auto* stream = static_cast<cudaStream_t>(frame.cuda_stream);
  if (!needs_gathering(given)) return copy(frame, to, stream);
  gather(gather_job(planes_of(frame), given, format_, to), clip_counts(index), stream);
}

/// Null unless the slot's frame has floats.
ClipCounts* Intake::clip_counts(int index) {
  if (!is_float(slots_[index].given.samples)) return nullptr;
  if (!clip_counts_) clip_counts_ = pools_.mapped.take<ClipCounts>(slots_.size());
  return &clip_counts_[index];
}

void Intake::take_in_place(int index, const Frame& frame) {
  Slot& slot = slots_[index];
  require_readable(index, frame, gpu_);
  slot.packed_rows = 0;
  const Planes from = planes_of(frame);
  const MutablePlanes to = device_planes(index, frame);
  slot.in_place = {needs_gathering(slot.given) ? gather_job(from, slot.given, format_, to)
                                               : copying_job(from, slot.given, to),
                   clip_counts(index)};
}

const BatchedGatherJob* Intake::in_place_job(int slot) const {
  return slots_[slot].in_place ? &*slots_[slot].in_place : nullptr;
}

void Intake::take_from_device(int index, const Frame& frame) {
  auto* stream = static_cast<cudaStream_t>(frame.cuda_stream);
  require_readable(index, frame, needs_gathering(slots_[index].given) ? gpu_ : kAnyGpu);
  slots_[index].packed_rows = packed_rows(frame);
  frame.format ? read_on_device(index, frame, device_planes(index, frame))
               : copy_to_device(index, frame, stream);
  await(index, stream);
}

/// The frame goes by way of pinned memory, which every GPU can write, with or without peer access.
Planes Intake::take_from_other_gpu(int index, const Frame& frame, int gpu) {
  const MutablePlanes to = pinned_planes(index, frame);
  const DeviceScope scope(gpu);
  require_readable(index, frame, needs_gathering(slots_[index].given) ? gpu : kAnyGpu);
  read_on_device(index, frame, to);
  slots_[index].await_sender(gpu, static_cast<cudaStream_t>(frame.cuda_stream));
  return as_planes(to);
}

MutablePlanes Intake::pinned_planes(int index, const Frame& frame) {
  if (!frame.format) return without_alpha(host_picture(index));
  Slot& slot = slots_[index];
  const FrameFormat format = gathered(slot.given, format_);
  reserve(pools_.mapped, slot.pinned, packed_bytes(format));
  return packed_planes(slot.pinned.get(), format);
}

MutablePlanes Intake::device_planes(int index, const Frame& frame) const {
  const Slot& slot = slots_[index];
  return frame.format ? packed_planes((*slot.unconverted)[index], gathered(slot.given, format_))
                      : without_alpha(view_of(picture(index)));
}

Planes Intake::take_from_host(int index, const Frame& frame) {
  Slot& slot = slots_[index];
  const FrameFormat format = gathered(slot.given, format_);
  const MutablePlanes to = pinned_planes(index, frame);
  if (needs_gathering(slot.given)) {
    slot.clipped = cpu::gather(gather_job(planes_of(frame), slot.given, format_, to));
    return as_planes(to);
  }
  const Planes from = planes_of(frame);
  for (int i = 0; const PlaneShape& shape : shapes_of(format)) {
    for (int y = 0; y < shape.rows; ++y) std::memcpy(to[i].row(y), from[i].row(y), shape.row_bytes);
    ++i;
  }
  return as_planes(to);
}

void Intake::await(int slot, cudaStream_t stream) {
  if (context_of(stream) != context_) return slots_[slot].await_sender(gpu_, stream);
  check(cudaEventRecord(slots_[slot].copied.get(), stream), "record an event on the frame's stream");
  slots_[slot].awaits_copy = true;
}

AnyYuv Intake::picture(int slot) const {
  AnyYuv picture(pictures_[slot], size_, format_.bit_depth);
  if (slots_[slot].packed_rows != 0) picture.height = slots_[slot].packed_rows;
  return picture;
}

/// The luma's rows if the frame's planes follow each other with our pitch, so that one call can copy them
/// all. Otherwise 0.
int Intake::packed_rows(const Frame& frame) const {
  if (frame.format) return 0;
  const auto address = [&](int i) { return reinterpret_cast<std::uintptr_t>(frame.planes[i].data); };
  const int pitch = size_.coded_width() * format_.sample_bytes();
  if (frame.planes[0].pitch != pitch || frame.planes[1].pitch != pitch / 2 ||
      frame.planes[2].pitch != pitch / 2)
    return 0;
  for (const int rows : {size_.height, size_.coded_height()}) {
    const auto luma = static_cast<std::uintptr_t>(pitch) * rows;
    if (address(1) == address(0) + luma && address(2) == address(1) + luma / 4) return rows;
  }
  return 0;
}

/// Planes may follow each other by chance, in allocations of their own, and the driver may then refuse to
/// copy them in one call.
void Intake::copy_to_device(int index, const Frame& frame, cudaStream_t stream) const {
  if (slots_[index].packed_rows != 0) {
    const MutablePicture to = view_of(picture(index));
    const std::size_t bytes =
        to[2].row(size_.height / 2 - 1) + size_.width / 2 * format_.sample_bytes() - to[0].data;
    const cudaError_t status =
        cudaMemcpyAsync(to[0].data, frame.planes[0].data, bytes, cudaMemcpyDefault, stream);
    if (status != cudaErrorInvalidValue) return check(status, "copy a frame in");
    cudaGetLastError();
  }
  copy(frame, device_planes(index, frame), stream);
}

void Intake::copy(const Frame& frame, const MutablePlanes& to, cudaStream_t stream) const {
  const auto shapes = shapes_of(frame.format.value_or(plain_format(format_)));
  const Planes from = planes_of(frame);
  for (int i = 0; i < std::ssize(shapes); ++i) {
    if (shapes[i].rows == 0) continue;
    check(cudaMemcpy2DAsync(to[i].data, to[i].pitch, from[i].data, from[i].pitch, shapes[i].row_bytes,
                            shapes[i].rows, cudaMemcpyDefault, stream),
          "copy a frame in");
  }
}

bool Intake::arrived(int slot) {
  const cudaError_t status = slots_[slot].awaits_copy ? slots_[slot].copy_status() : cudaSuccess;
  if (status == cudaErrorNotReady) return false;
  check(status, "copy a frame in");
  return true;
}

std::optional<double> Intake::clipped(int slot) const {
  const Slot& own = slots_[slot];
  if (!is_float(own.given.samples)) return std::nullopt;
  return clipped_share(own.given, own.clipped ? *own.clipped : clip_counts_[slot].total());
}

bool Intake::exceeds_depth(int slot) const {
  return slots_[slot].checks_depth && *exceeds_depth_[slot] != 0;
}

void Intake::upload(const Input& input, cudaStream_t stream) const {
  if (input.frame.memory != Memory::device) copy_to_device(input.slot, input.frame, stream);
  ConversionPlan* plan = slots_[input.slot].plan.get();
  if (!input.frame.format || std::exchange(plan->uploaded, true)) return;
  plan->records.upload(stream);
  plan->tables.upload(stream);
}

ConvertJob Intake::convert_job(const Input& input) const {
  ConvertJob job{};
  job.stamp = stamp_of(input.frame, format_);
  job.to = picture(input.slot);
  if (!input.frame.format) return job;
  const Slot& slot = slots_[input.slot];
  const ConversionPlan& plan = *slot.plan;
  const std::size_t turn = input.number % kConversionTurns;
  const auto [colors, planes] = plan.conversion.jobs(
      as_planes(packed_planes((*slot.unconverted)[input.slot], *input.frame.format)),
      {plan.records.device.get(), plan.tables.device.get(), plan.mapped[turn].get()}, view_of(job.to));
  if (slot.checks_depth) job.exceeds_depth = exceeds_depth_[input.slot];
  job.colors = colors;
  job.from = planes;
  for (int i = 0; i < 3; ++i) job.tilings[i] = Tiling(planes.planes[i]);
  return job;
}

}  // namespace vpipe::gpu
