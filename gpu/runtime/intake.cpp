#include "runtime/intake.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "picture_view.hpp"
#include "pixel_layout.hpp"

namespace vpipe::gpu {
namespace {

/// Rows this far apart copy fastest.
int pitch_of(const PlaneShape& shape) {
  return 64 * divide_up(shape.row_bytes, 64);
}

std::size_t packed_bytes(const FrameFormat& format) {
  std::size_t bytes = 0;
  for (const PlaneShape& shape : shapes_of(format)) bytes += std::size_t{1} * pitch_of(shape) * shape.rows;
  return bytes;
}

MutablePicture packed_planes(std::uint8_t* data, const FrameFormat& format) {
  MutablePicture planes;
  for (int i = 0; const PlaneShape& shape : shapes_of(format)) {
    planes[i] = {data, pitch_of(shape)};
    data = planes[i++].row(shape.rows);
  }
  return planes;
}

}  // namespace

Intake::Plan::Plan(Pools& pools, const FrameFormat& from, const VideoFormat& to) : conversion(from, to) {
  const auto source = conversion.records();
  if (source.empty()) return;
  host_records = pools.mapped.take<std::int16_t>(source.size());
  records = pools.device.take<std::int16_t>(source.size());
  std::ranges::copy(source, host_records.get());
  for (int i = 0; i < 3; ++i) {
    const PlaneConversion& plane = conversion.plane(i);
    if (plane.horizontal.taps == 0) continue;
    for (auto& planes : filtered) planes[i] = pools.device.take<std::int16_t>(plane.columns * plane.height);
  }
}

Intake::Intake(Pools& pools, const VideoFormat& format, int gpu, int slots)
    : pools_(pools), format_(format), size_(format.width, format.height), gpu_(gpu) {
  for (int i = 0; i < slots; ++i) slots_.push_back({pools.device.take<std::uint8_t>(size_.picture_bytes())});
}

Intake::~Intake() {
  // A caller's stream may still be copying into a slot, which the next encoder would get.
  for (const Slot& slot : slots_) {
    if (!pools_.device.abandoned()) cudaEventSynchronize(slot.copied.get());
  }
}

void Intake::reserve(Pool& pool, Buffer<std::uint8_t>& buffer, std::size_t bytes) const {
  if (buffer && buffer.get_deleter().bytes >= bytes) return;
  buffer = with_device(gpu_, [&] { return pool.take<std::uint8_t>(bytes); });
}

MutablePicture Intake::host_picture(int slot) {
  reserve(pools_.mapped, slots_[slot].pinned, size_.picture_bytes());
  return view_of(Yuv(slots_[slot].pinned.get(), size_));
}

void Intake::prepare_conversion(Slot& slot, const FrameFormat& format) {
  if (!plan_ || plan_->conversion.from() != format) {
    plan_ = with_device(gpu_, [&] { return std::make_shared<Plan>(pools_, format, format_); });
  }
  slot.plan = plan_;
  reserve(pools_.device, slot.unconverted, packed_bytes(format));
}

Frame Intake::take(int index, const Frame& frame) {
  Slot& slot = slots_[index];
  if (frame.format) prepare_conversion(slot, *frame.format);
  Frame taken = frame;
  if (frame.memory == Memory::device) {
    const DeviceScope scope(gpu_);
    auto* stream = static_cast<cudaStream_t>(frame.cuda_stream);
    copy_to_device(frame, index, stream);
    check(cudaEventRecord(slot.copied.get(), stream), "record an event on the frame's stream");
  } else if (frame.memory == Memory::host) {
    if (frame.format) reserve(pools_.mapped, slot.pinned, packed_bytes(*frame.format));
    const MutablePicture to =
        frame.format ? packed_planes(slot.pinned.get(), *frame.format) : host_picture(index);
    for (int i = 0; const PlaneShape& shape : shapes_of(frame.format.value_or(plain_format(format_)))) {
      for (int y = 0; y < shape.rows; ++y) std::memcpy(to[i].row(y), frame.planes[i].row(y), shape.row_bytes);
      ++i;
    }
    taken.planes = as_picture(to);
  }
  return taken;
}

void Intake::copy_to_device(const Frame& frame, int slot, cudaStream_t stream) const {
  const MutablePicture to =
      frame.format ? packed_planes(slots_[slot].unconverted.get(), *frame.format) : view_of(picture(slot));
  const auto shapes = shapes_of(frame.format.value_or(plain_format(format_)));
  for (int i = 0; i < 3 && shapes[i].rows > 0; ++i) {
    check(cudaMemcpy2DAsync(to[i].data, to[i].pitch, frame.planes[i].data, frame.planes[i].pitch,
                            shapes[i].row_bytes, shapes[i].rows, cudaMemcpyDefault, stream),
          "copy a frame in");
  }
}

bool Intake::arrived(int slot) {
  return cudaEventQuery(slots_[slot].copied.get()) != cudaErrorNotReady;
}

void Intake::upload(const Task& task, cudaStream_t stream) const {
  if (task.frame.memory != Memory::device) copy_to_device(task.frame, task.slot, stream);
  Plan* plan = slots_[task.slot].plan.get();
  if (!task.frame.format || !plan->records || std::exchange(plan->uploaded, true)) return;
  check(cudaMemcpyAsync(plan->records.get(), plan->host_records.get(),
                        plan->conversion.records().size_bytes(), cudaMemcpyHostToDevice, stream),
        "take a filter");
}

ConvertJob Intake::convert_job(const Task& task) const {
  if (!task.frame.format) return {};
  const Slot& slot = slots_[task.slot];
  const Picture planes = as_picture(packed_planes(slot.unconverted.get(), *task.frame.format));
  const auto& filtered = slot.plan->filtered[task.stats.frame % kMaxBatchRounds];
  return {.from = slot.plan->conversion.job(planes, slot.plan->records.get()),
          .filtered = {filtered[0].get(), filtered[1].get(), filtered[2].get()},
          .to = picture(task.slot)};
}

}  // namespace vpipe::gpu
