#pragma once

#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <optional>

#include "common/engine.hpp"
#include "common/options.hpp"
#include "common/stopwatch.hpp"
#include "figures.hpp"
#include "jobs.hpp"
#include "outputs.hpp"

namespace vpipe::tools {

/// What all jobs of a run use.
struct Workshop {
  /// Starts the GPU, on other threads, if the options allow one.
  explicit Workshop(const VpipeOptions& run_options);

  const VpipeOptions& options;
  Stopwatch clock;
  std::shared_future<Engine> engine;
  std::shared_ptr<io::Nvdec> nvdec;
  int peers = 1;

 private:
  std::future<void> warming_;
};

/// One input on its way to its outputs. Destroying it removes those that are not published.
class Transcode {
 public:
  /// Told of each packet, with the figures so far.
  using Observer = std::function<void(const Packet&, const Figures&)>;

  /// Opens the outputs, then the input.
  Transcode(const Job& job, const Workshop& workshop);

  [[nodiscard]] io::Reader& reader() { return reader_; }

  void open_encoder();

  /// Encodes it all, and publishes the outputs unless there was no frame. `on_failure` is called at once,
  /// from any thread, with the first error; if it returns, that error is thrown.
  Figures run(const Observer& observer, const std::function<void(const std::exception&)>& on_failure = {});

 private:
  std::int64_t feed();
  void drain(const Observer& observer, Figures& figures);

  const Job& job_;
  const Workshop& workshop_;
  Stopwatch clock_;
  Outputs outputs_;
  io::Reader reader_;
  std::optional<Encoder> encoder_;
};

}  // namespace vpipe::tools
