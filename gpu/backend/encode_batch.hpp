#pragma once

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

/// A batch of pictures while its codec launches their stages. The work starts on one CUDA stream, and moves
/// to another for each round.
class EncodeBatch {
 public:
  struct Streams {
    cudaStream_t prepare;  ///< For what precedes the first round.
    cudaStream_t anchors;
    cudaStream_t side;  ///< For B pictures, and for whatever no later picture waits for.
    int side_index;
  };

  /// `batch` must have begun with the tasks of `rounds`.
  EncodeBatch(Batch& batch, const Rounds& rounds, const Streams& streams, const CudaEvent& event)
      : batch_(batch),
        rounds_(rounds),
        streams_(streams),
        event_(event),
        shared_{pack(&GpuStream::prepare_job), pack(&GpuStream::qp_job),
                controls_rate() ? pack(&GpuStream::rate_job) : Launch<RateJob>{}} {}

  [[nodiscard]] bool controls_rate() const {
    return rounds_.tasks().front().plan->rate_control != RateControl::none;
  }
  [[nodiscard]] const Rounds& rounds() const { return rounds_; }
  [[nodiscard]] bool is_last(const Round& round) const {
    return round.first + round.count == std::ssize(rounds_.tasks());
  }
  /// The jobs of all its pictures, for work before the first round.
  [[nodiscard]] const SharedJobs& shared() const { return shared_; }

  /// Packs the job that each picture's own coder makes, and sends all the batch's jobs to the device. This
  /// must precede the first launch.
  template <class Coder, class Job>
  Launch<Job> upload(Job (Coder::*make)(const PictureToCode&)) {
    const auto jobs = batch_.pack(streams_.prepare, [&](int i) {
      const Task& task = rounds_.tasks()[i];
      GpuStream& stream = stream_of(task);
      return (static_cast<Coder&>(stream.coder()).*
              make)(stream.picture_to_code(task, streams_.side_index, rounds_.place(i)));
    });
    batch_.upload(streams_.prepare);
    return jobs;
  }

  /// Moves to the round's CUDA stream, behind all the work so far, and returns the round's part of the shared
  /// jobs.
  SharedJobs start(const Round& round) {
    move_to(round.anchors ? streams_.anchors : streams_.side);
    return {in_round(shared_.sources, round), in_round(shared_.qps, round),
            controls_rate() ? in_round(shared_.rates, round) : shared_.rates};
  }

  /// The part of `jobs` that belongs to the round which has just started.
  template <class Job>
  [[nodiscard]] Launch<Job> in_round(const Launch<Job>& jobs, const Round& round) const {
    return jobs.part(round.first, round.count).on(current_);
  }

  /// Returns the side stream, for work that follows all the work so far. A round of anchors goes on beside
  /// that work, and a round of B pictures, which is on the side stream already, goes on after it.
  cudaStream_t fork_side_stream() {
    if (current_ != streams_.side) order(current_, streams_.side, event_);
    return streams_.side;
  }

  /// Makes further work on `next` follow all the work so far.
  void move_to(cudaStream_t next) {
    if (current_ != next) order(current_, next, event_);
    current_ = next;
  }

 private:
  template <class Job>
  Launch<Job> pack(Job (GpuStream::*make)(const Task&) const) {
    return batch_.pack(streams_.prepare,
                       [&](int i) { return (stream_of(rounds_.tasks()[i]).*make)(rounds_.tasks()[i]); });
  }

  Batch& batch_;
  const Rounds& rounds_;
  Streams streams_;
  const CudaEvent& event_;
  SharedJobs shared_;
  cudaStream_t current_ = streams_.prepare;
};

}  // namespace vpipe::gpu
