#include "src/api/open_session.hpp"

#include <spdlog/fmt/fmt.h>

#include "gpu/h264/open_stream.hpp"
#include "gpu/hevc/open_stream.hpp"
#include "src/cpu/backend.hpp"
#include "src/cpu/codec_stream.hpp"
#include "src/h264/stream_syntax.hpp"
#include "src/hevc/stream_syntax.hpp"
#include "src/pipeline/gop_splitter.hpp"
#include "src/rate/rate_change.hpp"
#include "src/rate/vbv_limits.hpp"

namespace vpipe {
namespace {

/// Calls `use` with a new syntax of the settings' codec. The calls that it makes find that codec's functions
/// by their arguments' namespace.
template <class Use>
auto with_syntax(const VideoFormat& format, const Settings& settings, int frames_held, Use use) {
  if (settings.codec == Standard::hevc)
    return use(std::make_shared<hevc::StreamSyntax>(format, settings, frames_held));
  return use(std::make_shared<h264::StreamSyntax>(format, settings, frames_held));
}

/// Throws `UsageError` if `next` is past the level that the stream was `opened` with. Only an IDR picture
/// could bring another.
void require_same_level(const VideoFormat& format, const Settings& opened, const Settings& next) {
  int level = 0;
  if (opened.codec == Standard::hevc) {
    const hevc::Level own = choose_level(format, hevc::Tools(opened));
    if (choose_level(format, hevc::Tools(next)).max_bitrate <= own.max_bitrate) return;
    level = own.number;
  } else {
    level = choose_level(format, h264::Tools(opened)).idc;
    if (choose_level(format, h264::Tools(next)).idc <= level) return;
  }
  throw UsageError(fmt::format(
      "that rate or buffer is past the stream's level, {}.{}: open the encoder with a higher peak_bitrate",
      level / 10, level % 10));
}

std::unique_ptr<Stream> open_codec_stream(const VideoFormat& format, const Settings& settings,
                                          std::unique_ptr<Codec> codec) {
  const Rings rings(Geometry(format.width, format.height), CodingTools(settings).frames_held);
  auto syntax = with_syntax(format, settings, rings.frames, [](std::shared_ptr<Syntax> own) { return own; });
  return std::make_unique<cpu::CodecStream>(
      format, settings, StreamParts{rings, std::move(syntax), cpu::make_backend(), cpu::open_stream},
      std::move(codec));
}

}  // namespace

std::unique_ptr<Stream> open_gpu_stream(const VideoFormat& format, const Settings& settings,
                                        const std::optional<Shard>& shard) {
  auto backend = gpu_backend(settings.gpu);
  const Rings rings(Geometry(format.width, format.height), CodingTools(settings), settings.preset,
                    backend->load());
  return with_syntax(format, settings, rings.frames, [&](const auto& syntax) {
    using gpu::h264::open_stream;
    using gpu::hevc::open_stream;
    require_room_to_recover(format, syntax->tools());
    const auto open = [&](const StreamConfig& config) { return open_stream(config, syntax); };
    return std::make_unique<Stream>(format, settings,
                                    StreamParts{rings, syntax, std::move(backend), open, shard});
  });
}

std::unique_ptr<Session> open_session(const VideoFormat& format, const Settings& settings,
                                      std::unique_ptr<Codec> codec) {
  if (codec) return open_codec_stream(format, settings, std::move(codec));
  if (settings.gpus.size() > 1) {
    return std::make_unique<GopSplitter>(format, settings, [&](const Settings& own, const Shard& shard) {
      return open_gpu_stream(format, own, shard);
    });
  }
  Settings alone = settings;
  if (!settings.gpus.empty()) alone.gpu = settings.gpus.front();
  return open_gpu_stream(format, alone);
}

std::vector<std::uint8_t> parameter_sets(const VideoFormat& format, const Settings& settings) {
  validate(format, settings);
  const Settings fitted = fitted_to_buffer(format, with_preset_bframes(format, settings));
  return with_syntax(format, with_buffer(format, fitted), 1, [](const auto& syntax) {
    const auto bytes = syntax->headers().parameter_sets();
    return std::vector(bytes.begin(), bytes.end());
  });
}

void require_reachable(const VideoFormat& format, const Settings& opened, Settings next) {
  next.peak_bitrate.reset();
  const FallbackBits fallback =
      with_syntax(format, next, 1, [](const auto& syntax) { return syntax->fallback_bits(); });
  if (cap_of(next)) VbvLimits(format, next, fallback);
  require_same_level(format, opened, next);
}

}  // namespace vpipe
