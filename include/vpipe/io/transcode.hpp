// One video from its input to its outputs, as the vpipe program does it.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/export.h"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/figures.hpp"
#include "vpipe/io/outputs.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/report_file.hpp"

namespace vpipe::io {

struct Job {
  int number = 0;  ///< Its stream's, in statistics.
  std::string input{};
  Destinations outputs{};
  std::vector<std::string> stills{};  ///< See `ReaderOptions::stills`.
};

struct TranscodeOptions {
  EngineOptions engine{};
  Settings settings{};
  /// Each job sets its `input`, `stills`, `nvdec`, `peers`, `keep_extras` and `writers`.
  ReaderOptions reading{};
  Decoding decoding = Decoding::automatic;
  WriterOptions writing{};
  bool feeds_a_report = false;  ///< Of the caller's own, which wants each frame's QP.
};

/// What all jobs of a run use.
struct VPIPE_API Workshop {
  /// Starts the GPU, on other threads, if the options allow one. Throws `UsageError` for wrong options.
  explicit Workshop(TranscodeOptions run_options);

  /// Since it was made.
  [[nodiscard]] double seconds() const;

  const TranscodeOptions options;
  std::shared_future<Engine> engine;
  std::shared_ptr<Nvdec> nvdec;
  int peers = 1;  ///< How many jobs run at once.

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::future<void> warming_;
};

/// One input on its way to its outputs. Destroying it removes those that are not published.
class VPIPE_API Transcode {
 public:
  /// Told of each packet, with the figures so far.
  using Observer = std::function<void(const Packet&, const Figures&)>;

  /// Opens the outputs, then the input, and blocks for its first frame. `workshop` must outlive it.
  Transcode(Job job, const Workshop& workshop);

  /// Stopping it, from any thread, ends the outputs early. They play, but replace no earlier file.
  [[nodiscard]] Reader& reader() { return reader_; }

  /// `run` does this if it was not done before.
  void open_encoder();

  /// Encodes it all, and publishes the outputs unless there was no frame. `on_failure` is called at once,
  /// from any thread, with the first error; if it returns, that error is thrown. An output that fails
  /// beside a video that does not is thrown only after the others are published. Call it once.
  Figures run(const Observer& observer = {},
              const std::function<void(const std::exception&)>& on_failure = {});

  /// From its construction to the end of `run`: the time that its summary and report are of.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// From any thread, once the encoder is open: makes `run` throw, unless it has had its last packet.
  void cancel();

 private:
  [[nodiscard]] Circumstances circumstances() const;
  std::int64_t feed();
  void drain(const Observer& observer, Figures& figures);
  void publish(Figures& figures, const TimeMeter& meter);

  Job job_;
  const Workshop& workshop_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  InputGuard guard_;
  Outputs outputs_;
  ReportFile report_;
  Reader reader_;
  std::optional<Encoder> encoder_;
  bool has_run_ = false;
  double seconds_ = 0;
};

}  // namespace vpipe::io
