#pragma once

#include <array>
#include <memory>
#include <vector>

#include "gpu/preprocess/gather.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pointers.hpp"
#include "gpu/runtime/slab.hpp"
#include "src/image/conversion.hpp"
#include "src/pipeline/task.hpp"

namespace vpipe::gpu {

/// Takes a stream's frames, from any memory and in any format, as far as 4:2:0 pictures on the device.
///
/// What only some frames need, pinned memory and room for another format, is allocated for the first of them.
class Intake {
 public:
  /// Of a stream's frames that need working memory, one launch may convert this many.
  static constexpr int kConversionTurns = 4;

  /// The GPU must be current. If the stream is `lossless`, its frames have their `lossless_format`.
  Intake(Pools& pools, const VideoFormat& format, int gpu, int slots, bool lossless = false);
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake();

  // The feeder's side; see `BackendStream`.

  MutablePicture host_picture(int slot);
  /// See `Directions::in_place`. Such a frame needs its `in_place_job` run before its conversion.
  Frame take(int index, Frame frame, bool in_place = false);
  /// Call it after `take`. The slot then does not count as arrived until what is now on the caller's `stream`
  /// has run.
  void await(int slot, cudaStream_t stream);
  /// Whether every copy on a caller's CUDA stream has ended. If not, the destructor waits for them.
  [[nodiscard]] bool settled() const;
  /// Waits for the copies in contexts that are not primary, and lets go of all that belongs to those. Their
  /// owner may destroy them once the encoder is gone.
  void leave_other_contexts();

  // The control thread's side.

  bool arrived(int slot);
  /// `FrameStats::clipped`, once the slot's frame has arrived.
  [[nodiscard]] std::optional<double> clipped(int slot) const;
  /// `Completion::exceeds_depth`, once the slot's frame is converted.
  [[nodiscard]] bool exceeds_depth(int slot) const;
  void upload(const Input& input, cudaStream_t stream) const;
  /// Null unless the slot's frame is read in place.
  [[nodiscard]] const BatchedGatherJob* in_place_job(int slot) const;
  /// The job has no work unless the frame has a `format` or a `stamp`.
  [[nodiscard]] ConvertJob convert_job(const Input& input) const;
  [[nodiscard]] AnyYuv picture(int slot) const;

 private:
  /// Values on the device, and the pinned copy that they are sent from.
  template <class T>
  struct Table {
    Table(Pools& pools, std::span<const T> values);
    void upload(cudaStream_t stream) const;

    std::size_t bytes;
    Buffer<T> host;
    Buffer<T> device;
  };

  /// A conversion, with its memory on the device. It lives as long as a slot's last frame had its format.
  struct ConversionPlan {
    ConversionPlan(Pools& pools, const FrameFormat& from, const VideoFormat& to);

    Conversion conversion;
    Table<std::int16_t> records;
    Table<float> tables;
    bool uploaded = false;
    std::array<Buffer<std::uint8_t>, kConversionTurns> mapped;
  };

  struct Sender {
    int gpu = kAnyGpu;
    void* context = nullptr;
  };

  struct Slot {
    Buffer<std::uint8_t> pinned{};
    /// The slots share it, until a larger format makes them take another, each in its turn.
    std::shared_ptr<Slab<std::uint8_t>> unconverted{};
    std::shared_ptr<ConversionPlan> plan{};
    CudaEvent copied = make_event();
    CudaEvent sent{};  ///< For a stream of another GPU or context, which cannot record `copied`.
    Sender sender{};
    bool awaits_copy = false;
    bool checks_depth = false;
    int packed_rows = 0;  ///< See `packed_rows`. The picture is laid out as such a frame is.
    FrameFormat given{};
    std::optional<std::int64_t> clipped{};  ///< How many samples were clipped, unless the GPU counts them.
    std::optional<BatchedGatherJob> in_place{};

    /// `cudaErrorNotReady` while a caller's stream has yet to write to it.
    [[nodiscard]] cudaError_t copy_status() const;
    /// Records `sent` on `stream`, whose GPU and context must be current.
    void await_sender(int gpu, cudaStream_t stream);
  };

  [[nodiscard]] int gpu_of_stream(const Slot& slot, const Frame& frame) const;
  void require_readable(int index, const Frame& frame, int gpu) const;
  void read_on_device(int index, const Frame& frame, const MutablePlanes& to);
  ClipCounts* clip_counts(int index);
  void take_in_place(int index, const Frame& frame);
  void take_from_device(int index, const Frame& frame);
  Planes take_from_other_gpu(int index, const Frame& frame, int gpu);
  Planes take_from_host(int index, const Frame& frame);
  void prepare_conversion(Slot& slot, const FrameFormat& format);
  MutablePlanes pinned_planes(int index, const Frame& frame);
  [[nodiscard]] MutablePlanes device_planes(int index, const Frame& frame) const;
  [[nodiscard]] int packed_rows(const Frame& frame) const;
  void copy_to_device(int index, const Frame& frame, cudaStream_t stream) const;
  void copy(const Frame& frame, const MutablePlanes& to, cudaStream_t stream) const;

  Pools& pools_;
  VideoFormat format_;
  Geometry size_;
  int gpu_;
  void* context_;  ///< The primary context of that GPU.
  Slab<std::uint8_t> pictures_;
  Slab<int> exceeds_depth_;  ///< It is empty unless the stream is deep and lossless.
  std::vector<Slot> slots_;
  std::shared_ptr<Slab<std::uint8_t>> unconverted_;
  std::size_t unconverted_bytes_ = 0;  ///< For each slot.
  Buffer<ClipCounts> clip_counts_;     ///< For each slot.
  std::shared_ptr<ConversionPlan> plan_;
};

}  // namespace vpipe::gpu
