#include "gpu/backend/gpu_tracks.hpp"

#include <algorithm>
#include <array>

#include "src/profile/tracing.hpp"

namespace vpipe::gpu {
namespace {

constexpr std::array kIdleSliceNames{"idle: input", "idle: upload", "idle: submission", "idle: dependency",
                                     "idle: output"};
static_assert(kIdleSliceNames.size() == kIdleCauseNames.size());

using Launches = std::array<int, kMaxBatchFrames>;

/// For each of a batch's frames, the first and the last launch that worked on it.
std::pair<Launches, Launches> ends_of_frames(const Timeline& timeline) {
  Launches first{};
  Launches last{};
  first.fill(-1);
  last.fill(-1);
  for (int i = 0; const Timeline::Entry& entry : timeline.entries) {
    for (int frame = entry.first_frame; frame < entry.first_frame + entry.frames; ++frame) {
      if (first[frame] < 0) first[frame] = i;
      last[frame] = i;
    }
    ++i;
  }
  return {first, last};
}

void describe_frames(std::span<const Task> tasks, TraceEvent& slice) {
  if (tasks.empty()) return;
  slice.stream = tasks.front().stream->config().number;
  slice.frame = tasks.front().input->number;
  slice.frames = static_cast<int>(tasks.size());
}

TraceEvent arrow_step(const Track& track, const Task& task) {
  return {.kind = TraceEvent::Kind::arrow_step,
          .track = track,
          .stream = task.stream->config().number,
          .frame = task.input->number};
}

}  // namespace

Track GpuTracks::track_of(cudaStream_t stream) {
  auto named = std::ranges::find(streams_, stream, &NamedStream::stream);
  if (named == streams_.end()) named = streams_.insert(named, {"stream", stream});
  return {device_, 1 + static_cast<int>(named - streams_.begin()), named->name};
}

void GpuTracks::draw_batch(const Batch& batch, Phase phase, const DeviceClock& clock) {
  events_.clear();
  const auto launches = batch.launches();
  if (batch.timed_upload() != nullptr) draw_upload(batch, clock.to_host(launches.front().begin));
  const auto [first, last] = ends_of_frames(batch.timeline());
  for (int i = 0; const Timeline::Entry& entry : batch.timeline().entries) {
    const char* other = entry.frames > 0 ? "custom stage" : "Publish";
    TraceEvent slice{.kind = entry.kernel != nullptr ? TraceEvent::Kind::kernel : TraceEvent::Kind::slice,
                     .track = track_of(entry.stream != nullptr ? entry.stream : batch.last_stream()),
                     .name = entry.kernel != nullptr ? entry.kernel : other,
                     .category = kPhaseNames[static_cast<int>(phase)],
                     .begin = clock.to_host(launches[i].begin),
                     .end = clock.to_host(launches[i].end)};
    describe_frames(batch.tasks().subspan(entry.first_frame, entry.frames), slice);
    events_.push_back(slice);
    for (int frame = entry.first_frame; frame < entry.first_frame + entry.frames; ++frame) {
      if (first[frame] == i || (phase == Phase::encode && last[frame] == i))
        events_.push_back(arrow_step(slice.track, batch.tasks()[frame]));
    }
    ++i;
  }
  record(events_);
}

/// Only an upload's length is measured. Its CUDA stream waits for no other, so it starts when it is issued,
/// or when the last upload ends.
void GpuTracks::draw_upload(const Batch& batch, Clock::time_point first_kernel) {
  const Batch::TimedUpload& upload = *batch.timed_upload();
  const auto begin = std::min(std::max(upload.issued, last_upload_), first_kernel);
  last_upload_ = std::min(begin + upload.timer.elapsed(), first_kernel);
  TraceEvent slice{.track = track_of(upload.stream),
                   .name = "upload",
                   .category = "copy",
                   .begin = begin,
                   .end = last_upload_};
  describe_frames(batch.tasks(), slice);
  events_.push_back(slice);
}

void GpuTracks::draw_activity(Clock::time_point begin, Clock::time_point end,
                              std::span<const IdleStretch> idle) {
  events_.clear();
  const auto draw = [&](const char* name, const char* category, Clock::time_point until) {
    if (until > begin) {
      events_.push_back(
          {.track = {device_, 0, "GPU"}, .name = name, .category = category, .begin = begin, .end = until});
    }
    begin = until;
  };
  for (const IdleStretch& stretch : idle) {
    draw("busy", "busy", stretch.begin);
    draw(kIdleSliceNames[static_cast<int>(stretch.cause)], "idle", stretch.end);
  }
  draw("busy", "busy", end);
  record(events_);
}

}  // namespace vpipe::gpu
