#include "transcode.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

#include "common/console.hpp"
#include "common/engine.hpp"
#include "common/interrupts.hpp"
#include "common/stopwatch.hpp"
#include "outputs.hpp"
#include "progress.hpp"
#include "vpipe/io/reader.hpp"
#include "vpipe/io/totals.hpp"

namespace vpipe::tools {
namespace {

struct Fed {
  std::int64_t frames = 0;
  std::int64_t last_pts = 0;
};

Fed feed(io::Reader& reader, Encoder& encoder) {
  Fed fed;
  while (const auto pts = reader.next()) {
    reader.copy_to(encoder.borrow());
    encoder.commit(*pts);
    fed = {fed.frames + 1, *pts};
  }
  encoder.finish();
  return fed;
}

void warn_if_length_changes(const Fed& fed, Rational rate) {
  const double period = static_cast<double>(rate.den) / rate.num;
  const double before = static_cast<double>(fed.last_pts) / io::kPtsPerSecond + period;
  const double after = static_cast<double>(fed.frames) * period;
  if (std::abs(after - before) <= std::max(0.02 * before, 2 * period)) return;
  warn(fmt::format("raw H.264 has no timestamps: the input's {:.2f} s will play in {:.2f} s, at {:.4g} fps",
                   before, after, 1 / period));
}

io::Totals drain(Encoder& encoder, Outputs& outputs, Progress progress) {
  io::Totals totals;
  while (const auto packet = encoder.receive()) {
    outputs.write(*packet);
    totals.add(*packet);
    progress.update(totals);
  }
  return totals;
}

/// Decoding, copying into the ring and writing each have a thread, so that the slowest alone sets the pace.
void run(io::Reader& reader, Encoder& encoder, Outputs& outputs, const Engine& engine,
         const Stopwatch& clock) {
  outputs.begin(reader.format());
  const GracefulStop on_interrupt([&] { reader.stop(); });
  Fed fed;
  std::thread feeder([&] { fed = or_exit([&] { return feed(reader, encoder); }); });
  const io::Totals totals = or_exit([&] {
    return drain(encoder, outputs, {reader.format().frame_rate, reader.expected_frames()});
  });
  feeder.join();
  if (totals.frames == 0) return;  // Interrupted at once; an empty stream does not play.

  const double seconds = clock.seconds();
  outputs.publish({{"frames_in", fed.frames},
                   {"frames_out", totals.frames},
                   {"frames_dropped", fed.frames - totals.frames},
                   {"decode_errors", reader.decode_errors()},
                   {"bytes", totals.bytes},
                   {"fps", static_cast<double>(totals.frames) / seconds},
                   {"psnr_y", totals.psnr_y.value()},
                   {"encoder", encoder.name()},
                   {"device", encoder.device()},
                   {"gpu_utilization", totals.gpu_utilization()}});
  warn_if_length_changes(fed, reader.format().frame_rate);
  if (reader.decode_errors() > 0)
    warn("decode errors in the input: " + std::to_string(reader.decode_errors()));
  note(closing_summary(totals, reader.format(), seconds) + "; " + engine.description());
}

}  // namespace

void transcode(const VpipeOptions& options) {
  const Stopwatch clock;
  Outputs outputs(options);
  // The CUDA driver starts while the input is opened.
  auto choosing = std::async(std::launch::async, choose_engine, std::cref(options));
  io::Reader reader(options.input, options.frames);
  const Engine engine = choosing.get();
  Encoder encoder = engine.open(reader.format(), options.settings);
  engine.announce_fallback();
  or_exit([&] { run(reader, encoder, outputs, engine, clock); });
}

}  // namespace vpipe::tools
