#pragma once

#include <optional>
#include <vector>

#include "gpu/backend/batch.hpp"
#include "gpu/backend/gpu_stream.hpp"
#include "gpu/backend/rounds.hpp"

namespace vpipe::gpu {

/// The jobs for the stages that all codecs share.
struct SharedJobs {
  Launch<PrepareJob> sources;
  Launch<QpJob> qps;
  Launch<RateJob> rates;  ///< Has no jobs unless the rate is controlled.
};

/// A batch of pictures while its codec launches their stages, all on the batch's own CUDA stream, its slot.
///
/// The codec launches rounds for as long as `next_round` gives any. With rate control, that stops until the
/// host has seen whether a round's pictures fit, and the codec is then called again.
class EncodeBatch {
 public:
  explicit EncodeBatch(Pools& pools) : batch_(pools) {}

  // The codec's side.

  [[nodiscard]] bool controls_rate() const { return shared_.rates.count > 0; }
  /// Whether nothing of it has been launched yet.
  [[nodiscard]] bool is_new() const { return pictures_ == nullptr; }
  /// Whether every round has been launched, with all the attempts that it needs.
  [[nodiscard]] bool has_coded_all() const { return round_ == rounds_.size(); }
  /// The jobs of all its pictures.
  [[nodiscard]] const SharedJobs& shared() const { return shared_; }
  /// How many of its pictures, at the end, are leaves.
  [[nodiscard]] int leaves() const {
    const Round& last = rounds_[rounds_.size() - 1];
    return last.leaves ? last.count : 0;
  }

  /// Packs the job that each picture's own coder makes, and sends all the batch's jobs to the device. This
  /// must precede the first launch.
  template <class Coder, class Job>
  void upload(Job (Coder::*make)(const PictureToCode&)) {
    pictures_ = batch_
                    .pack(stream(),
                          [&](int i) {
                            const Task& task = rounds_.tasks()[i];
                            GpuStream& own = stream_of(task);
                            return (static_cast<Coder&>(own.coder()).*
                                    make)(own.picture_to_code(task, rounds_.place(i)));
                          })
                    .host_jobs;
    batch_.upload(stream());
  }

  /// The jobs that `upload` made.
  template <class Job>
  [[nodiscard]] Launch<Job> pictures() {
    return batch_.packed(static_cast<const Job*>(pictures_), stream());
  }

  /// Ends the round that it last gave. The result is empty if none is left, or if the next has to wait.
  [[nodiscard]] std::optional<Round> next_round();
  [[nodiscard]] SharedJobs shared(const Round& round) const;
  /// Lets later batches predict from the round's pictures once the launches so far have ended. Without this
  /// call, they wait for the whole round. No later launch of the round may read a reference.
  void release_references();

  /// The attempt with which the round starts, or goes on.
  [[nodiscard]] Attempt attempt() const { return attempt_; }
  /// The attempt to launch next, or `kAccepted` if there is none for now.
  [[nodiscard]] Attempt attempt_after(Attempt attempt);

  // The backend's side.

  [[nodiscard]] Batch& batch() { return batch_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  /// Batches are numbered in the order in which they begin.
  void begin(std::int64_t number, std::span<const Task> tasks);
  /// Makes its first round wait for the anchors of `earlier`.
  void follow(const EncodeBatch& earlier);
  /// Whether the codec could launch anything, once the batch has no step in flight.
  [[nodiscard]] bool can_code() const { return is_new() || (!has_coded_all() && !awaits_leaders()); }
  /// Is told that a step has ended, and so knows which attempts the round's pictures want.
  void read_verdicts();
  /// Launches what follows the codec's stages.
  void measure();

 private:
  template <class Job>
  Launch<Job> pack(Job (GpuStream::*make)(const Task&) const);
  /// Whether `leader` is still the batch that was followed, and not a later one in its place.
  [[nodiscard]] bool is_earlier(const EncodeBatch* leader) const { return leader->number_ < number_; }
  [[nodiscard]] bool awaits_leaders() const;
  void end_round();
  [[nodiscard]] bool ends_anchors(int round) const;

  Batch batch_;
  /// It has priority, because each of its kernels waits for the last. The analysis fills the gaps.
  CudaStream stream_ = make_stream(Priority::high);
  Rounds rounds_;
  SharedJobs shared_{};
  Launch<ErrorJob> errors_{};
  const void* pictures_ = nullptr;

  int round_ = 0;
  bool in_round_ = false;  ///< Whether `next_round` has given that round in this step.
  bool has_released_ = false;
  Attempt attempt_ = kFirstAttempt;
  bool launches_all_attempts_ = false;
  bool awaits_verdicts_ = false;

  CudaEvent anchors_end_ = make_event();
  bool has_coded_anchors_ = false;
  std::int64_t number_ = 0;
  std::vector<const EncodeBatch*> leaders_;  ///< The batches that its CUDA stream has yet to wait for.
};

}  // namespace vpipe::gpu
