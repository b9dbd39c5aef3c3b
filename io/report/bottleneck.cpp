#include "vpipe/io/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vpipe::io {
namespace {

using Source = RunConfig::Source;

/// When the device is busier than this, removing every wait would gain less than a faster preset.
constexpr double kBusyShare = 0.85;
/// A wait for the input or the output is the root cause if it is at least this share of the longest wait.
constexpr double kStarvedShare = 0.25;
// Under these, filling and draining the pipeline is most of what was measured.
constexpr double kShortestSeconds = 0.25;
constexpr std::int64_t kFewestFrames = 30;
constexpr double kLongEnoughSeconds = 2;  ///< A run this long is judged however few its frames.
/// Under this share of the run, the encoding matters less than what comes before and after it.
constexpr double kEncodingShare = 0.4;
/// A live run may lose this share of its frames to a hiccup, or to its stop.
constexpr double kMissedShare = 0.01;

constexpr std::array<const char*, kStages.size()> kStageWords{"conversion and filtering",
                                                              "the block search and look-ahead",
                                                              "sums and rate control",
                                                              "mode decision",
                                                              "reconstruction",
                                                              "deblocking",
                                                              "entropy coding"};

double seconds_of(std::int64_t ns) {
  return static_cast<double>(ns) / 1e9;
}

std::string percent(double share) {
  return std::to_string(std::lround(100 * share)) + "%";
}

class Diagnosis {
 public:
  Diagnosis(const RunStats& stats, double seconds)
      : stats_(stats), run_(stats.config), seconds_(seconds), use_(stats.total_time_use()) {
    for (const TimeUse& use : stats.time_use) longest_s_ = std::max(longest_s_, seconds_of(use.elapsed_ns()));
  }

  [[nodiscard]] Bottleneck conclude() const {
    if (longest_s_ < (stats_.totals.frames < kFewestFrames ? kLongEnoughSeconds : kShortestSeconds))
      return {"unknown", "The run was too short to show a bottleneck."};
    if (run_.is_paced) return of_live_run();
    if (longest_s_ >= kEncodingShare * seconds_) return of_full_speed();
    return {"start", "Starting and ending are the bottleneck: encoding took " +
                         percent(longest_s_ / seconds_) +
                         " of the run; give one run many inputs, so that it starts only once."};
  }

 private:
  [[nodiscard]] bool on_gpu() const { return stats_.encoder == "gpu"; }
  [[nodiscard]] std::string worker() const { return on_gpu() ? "the GPU" : stats_.encoder; }
  [[nodiscard]] double share(std::int64_t ns) const { return seconds_of(ns) / seconds_of(use_.elapsed_ns()); }

  [[nodiscard]] Bottleneck of_live_run() const {
    const std::int64_t missed = stats_.frames_in - stats_.totals.frames + run_.late_frames;
    const double missed_share = static_cast<double>(missed) / static_cast<double>(stats_.frames_in);
    if (!(missed_share > kMissedShare)) {
      return {"source", "The source sets the pace, as it should: " + worker() + " was busy " +
                            percent(share(use_.busy_ns)) + " of the time, and nothing needs to change."};
    }
    const std::string loss =
        percent(missed_share) + " of the frames were " + (run_.late_frames > 0 ? "late" : "dropped");
    Bottleneck found = of_full_speed();
    // Waiting for a live source is no sign of a slow decoder.
    if (found.name == "input") {
      return {found.name, "The input is the bottleneck, or the machine stalled: " + loss + ", though " +
                              worker() + " was busy only " + percent(share(use_.busy_ns)) + " of the time; " +
                              explain_input().remedy + "."};
    }
    found.sentence.insert(found.sentence.find(':'), ", and " + loss);
    return found;
  }

  [[nodiscard]] std::int64_t idle_ns(IdleCause cause) const { return use_.idle_ns[static_cast<int>(cause)]; }

  /// Frames that trickle in leave a GPU idle through their uploads and launches too, and a backlog would hide
  /// both. If those were what held it back, it would hardly wait for the input or the output at all.
  [[nodiscard]] IdleCause root_cause() const {
    const auto longest = static_cast<IdleCause>(std::ranges::max_element(use_.idle_ns) - use_.idle_ns.data());
    const IdleCause end =
        idle_ns(IdleCause::output) > idle_ns(IdleCause::input) ? IdleCause::output : IdleCause::input;
    return on_gpu() && share(idle_ns(end)) >= kStarvedShare * share(idle_ns(longest)) ? end : longest;
  }

  [[nodiscard]] Bottleneck of_full_speed() const {
    if (share(use_.busy_ns) >= kBusyShare) return on_gpu() ? of_busy_gpu() : of_busy_codec();
    const IdleCause cause = root_cause();
    const auto [subject, awaited, remedy] = explain(cause);
    return {kIdleCauseNames[static_cast<int>(cause)],
            subject + " is the bottleneck: " + worker() + " waited " + percent(share(idle_ns(cause))) +
                " of the time for " + awaited + "; " + remedy + "."};
  }

  [[nodiscard]] std::string less_work() const {
    if (run_.preset == Preset::ultrafast) return "a smaller `size`";
    if (run_.preset == Preset::fast) return "`preset = ultrafast`";
    return run_.preset == Preset::slow ? "`preset = medium`" : "`preset = fast`";
  }

  [[nodiscard]] Bottleneck of_busy_gpu() const {
    std::array<double, kStages.size()> times{};
    std::ranges::transform(stats_.totals.stage_us, times.begin(),
                           [](const Mean& mean) { return mean.value().value_or(0); });
    const double* top = std::ranges::max_element(times);
    const std::string stage =
        *top > 0
            ? std::string(", and ") + kStageWords[top - times.data()] + " took the most, " +
                  percent(*top / std::accumulate(times.begin(), times.end(), 0.0)) + " of its kernels' time"
            : "";
    return {"gpu", "The GPU is the bottleneck: it was busy " + percent(share(use_.busy_ns)) + " of the time" +
                       stage + "; use " + less_work() + ", or more GPUs."};
  }

  [[nodiscard]] Bottleneck of_busy_codec() const {
    return {"encoder", "The encoder is the bottleneck: " + worker() + " was busy " +
                           percent(share(use_.busy_ns)) + " of the time; use " + less_work() +
                           ", more cores, or the GPU encoder."};
  }

  struct Explanation {
    std::string subject;
    std::string awaited;
    std::string remedy;
  };

  [[nodiscard]] Explanation explain(IdleCause cause) const {
    if (cause == IdleCause::input) return explain_input();
    if (cause == IdleCause::upload) return explain_upload();
    if (cause == IdleCause::output) {
      return {"The output", "packets to be written",
              run_.writes_recon ? "leave out `reconstruction`"
                                : "write to a faster disk, or to a reader that keeps up"};
    }
    if (cause == IdleCause::submission) {
      return {"The control thread", on_gpu() ? "kernels to be launched" : "frames to be passed on",
              on_gpu() && !run_.is_paced
                  ? "leave it a free core, or encode more streams at once, which share their launches"
                  : "leave it a free core"};
    }
    if (!on_gpu() && !stats_.totals.stage_us.front().value())  // No stage ran.
      return {"The CPU", "frames to pass between threads", "use more cores, or run less beside it"};
    if (!on_gpu())
      return {"Analysis on the CPU", "it", "leave out `statistics`, `manifest` and `denoise`, which need it"};
    return {"The chain of kernels", "one to follow another",
            (run_.is_paced ? "use " + less_work() : "encode more streams at once, which fill those gaps") +
                ", and see that no other program is using the GPU"};
  }

  [[nodiscard]] bool could_use_nvdec() const {
    return on_gpu() && run_.nvdec_could_decode && stats_.nvdec_frames == 0;
  }

  [[nodiscard]] std::string more_at_once() const {
    return run_.is_paced   ? "use more cores, or fewer sources"
           : run_.is_batch ? "use more cores, or more `jobs` at once"
                           : "convert several files at once";
  }

  [[nodiscard]] Explanation explain_input() const {
    if (run_.source == Source::memory)
      return {"Submitting", "frames", "encode more streams at once, or free some cores"};
    if (run_.source == Source::pipe)
      return {"The input", "frames", "speed up what sends them, or read a file"};
    if (run_.source == Source::raw_file) return {"Reading", "frames", "keep the raw video on a faster disk"};
    if (could_use_nvdec()) return {"The decoder", "frames", "try `decoding = nvdec`, or " + more_at_once()};
    return {"The decoder", "frames",
            on_gpu() ? more_at_once() : "use more cores, or an input that decodes faster"};
  }

  [[nodiscard]] Explanation explain_upload() const {
    if (!on_gpu())
      return {"Conversion on the CPU", "frames to be copied and scaled",
              "use the GPU encoder, which does that itself"};
    return {"The upload", "frames to be copied to it",
            run_.source == Source::memory ? "use `memory = device`, or more streams at once"
            : could_use_nvdec()           ? "try `decoding = nvdec`, which leaves them on the GPU"
                                          : more_at_once()};
  }

  const RunStats& stats_;
  const RunConfig& run_;
  double seconds_;
  TimeUse use_;           ///< The sum over all devices.
  double longest_s_ = 0;  ///< The longest time that any one device worked.
};

}  // namespace

Bottleneck find_bottleneck(const RunStats& stats, double seconds) {
  Bottleneck found = Diagnosis(stats, seconds).conclude();
  if (const Reword reword = stats.config.reword_advice) found.sentence = reword(found.sentence);
  return found;
}

}  // namespace vpipe::io
