// Converts one video from its input to its outputs, as the vpipe program does.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/manifest.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/run_stats.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {

/// The names of a job's outputs. An output whose name is empty is not written.
struct Destinations {
  std::string video{};
  std::string recon{};
  std::string stats{};
  std::string summary{};
  std::vector<std::string> more_videos{};  ///< These get the same packets as `video`.
  std::string report{};                    ///< The name of the HTML report.
  std::string thumbnail{};                 ///< A JPEG or PNG of the video's middle frame.

  /// Returns `video`, unless it is empty, followed by `more_videos`.
  [[nodiscard]] std::vector<std::string> videos() const {
    std::vector<std::string> all = more_videos;
    if (!video.empty()) all.insert(all.begin(), video);
    return all;
  }
};

struct Job {
  int number = 0;  ///< The statistics show it in their column `stream`.
  std::string input{};
  Destinations outputs{};
  std::vector<std::string> stills{};  ///< See `ReaderOptions::stills`.
  bool makes_folders = false;         ///< Make the outputs' folders if they are missing.
};

struct TranscodeOptions {
  EngineOptions engine{};
  Settings settings{};
  /// The members `input`, `stills`, `nvdec`, `peers`, `keep_extras` and `writers` are ignored, since each job
  /// sets them. `codec` and `lossless` follow the settings.
  ReaderOptions reading{};
  Decoding decoding = Decoding::automatic;
  WriterOptions writing{};
  bool feeds_a_report = false;  ///< The caller keeps a `ReportFile` of its own, which needs each frame's QP.
  Reword reword_advice = nullptr;  ///< See `RunConfig::reword_advice`.
  bool feeds_a_summary = false;    ///< The caller writes a summary of its own, which needs the PSNR.

  /// In place of the reader's size: each video output is written once for each of these, from one decode and
  /// with the same key frames. An HLS output becomes their master playlist. The statistics are of the first.
  std::vector<Rendition> ladder{};
  std::shared_ptr<Manifest> manifest{};  ///< It gets a line for each video file, and for each job that fails.
  /// Mark each job on the disk until it is done, so that `is_finished` is right after any kill. A manifest
  /// and clips imply it.
  bool is_resumable = false;
};

/// Throws `UsageError` for a value that is out of range, or for two that contradict each other.
VPIPE_API void validate(const TranscodeOptions& options);

/// Returns the names of a job's videos and its thumbnail, with one for each rendition. A name stands for all
/// the clips or segments that it is cut into.
[[nodiscard]] VPIPE_API std::vector<std::string> media_of(const Job& job, const WriterOptions& writing,
                                                          const std::vector<Rendition>& ladder);

/// Whether a job's videos and thumbnail are all there, and no run was cut off while it wrote them.
[[nodiscard]] VPIPE_API bool is_finished(const Job& job, const WriterOptions& writing,
                                         const std::vector<Rendition>& ladder);

/// The context that the jobs of a run share: their options, the encoder that was chosen, and the GPUs'
/// decoders. Any thread may call its const members.
class VPIPE_API Workshop {
 public:
  /// Starts the GPU on other threads, if the options allow one. Throws `UsageError` for wrong options.
  explicit Workshop(TranscodeOptions options);
  Workshop(Workshop&& other) noexcept;
  Workshop& operator=(Workshop&& other) noexcept;
  ~Workshop();

  [[nodiscard]] const TranscodeOptions& options() const;

  /// Blocks until the engine is chosen. Throws `Error` if the options demand one that cannot run.
  [[nodiscard]] const Engine& engine() const;

  /// Returns the time since the workshop was made.
  [[nodiscard]] double seconds() const;

  /// Prepares for a batch in which `jobs` transcodes run at once, each on a thread of the caller's. Call it
  /// once, before the first of them.
  ///
  /// Each transcode then stays on the least loaded of the GPUs, and its constructor waits for room there. A
  /// picture that is larger than 1080p counts as several jobs, which bounds the memory.
  void set_parallel_jobs(int jobs);

  /// Returns how many jobs at once keep the decoders and the GPUs busy. It blocks as `engine` does.
  [[nodiscard]] int usual_parallel_jobs() const;

 private:
  friend class Transcode;

  struct State;
  std::unique_ptr<State> state_;
};

/// Converts one input to its outputs. Destroying it removes the outputs that are not published.
class VPIPE_API Transcode {
 public:
  /// An observer is called with each packet and the statistics so far, on the thread that calls `run`.
  using Observer = std::function<void(const Packet&, const RunStats&)>;

  /// Opens the outputs and then the input, and blocks for the first frame. `workshop` must outlive the
  /// transcode.
  Transcode(Job job, const Workshop& workshop);
  Transcode(const Transcode&) = delete;
  Transcode& operator=(const Transcode&) = delete;
  ~Transcode();

  /// Any thread may stop the reader, which ends the outputs early. They then play, but replace no earlier
  /// file.
  [[nodiscard]] Reader& reader();

  /// Opens the encoder. `run` does this if it was not done before.
  void open_encoder();

  /// Encodes the whole input, and publishes the outputs unless there was no frame. Call it once.
  ///
  /// `on_failure` is called at once with the first error, on any thread; if it returns, `run` throws that
  /// error. If one output fails while a video is still being written, its error is thrown only after the
  /// others are published.
  RunStats run(const Observer& observer = {},
               const std::function<void(const std::exception&)>& on_failure = {});

  /// Returns the time from the construction to the end of `run`, which is the time in the summary and the
  /// report.
  [[nodiscard]] double seconds() const;

  /// Makes `run` throw, unless it has had its last packet. Any thread may call it once the encoder is open.
  void cancel();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace vpipe::io
