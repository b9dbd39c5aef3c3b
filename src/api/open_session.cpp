#include "src/api/open_session.hpp"

#include <spdlog/fmt/fmt.h>

#include "gpu/h264/open_stream.hpp"
#include "src/cpu/backend.hpp"
#include "src/cpu/codec_stream.hpp"
#include "src/h264/stream_syntax.hpp"
#include "src/pipeline/gop_splitter.hpp"
#include "src/rate/rate_change.hpp"
#include "src/rate/vbv_limits.hpp"

namespace vpipe {
namespace {

std::unique_ptr<Stream> open_codec_stream(const VideoFormat& format, const Settings& settings,
                                          std::unique_ptr<Codec> codec) {
  const Rings rings(Geometry(format.width, format.height), CodingTools(settings).frames_held);
  auto syntax = std::make_shared<h264::StreamSyntax>(format, settings, rings.frames);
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
  const auto syntax = std::make_shared<h264::StreamSyntax>(format, settings, rings.frames);
  h264::require_room_to_recover(format, syntax->tools());
  const auto open = [&](const StreamConfig& config) { return gpu::h264::open_stream(config, syntax); };
  return std::make_unique<Stream>(format, settings,
                                  StreamParts{rings, syntax, std::move(backend), open, shard});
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
  validate(settings);
  validate(format);
  const Settings fitted = fitted_to_buffer(format, with_preset_bframes(format, settings));
  const h264::Headers headers(format, h264::Tools(with_buffer(format, fitted)));
  const auto bytes = headers.prefix({});
  return {bytes.begin(), bytes.end()};
}

void require_reachable(const VideoFormat& format, const Settings& opened, Settings next) {
  next.peak_bitrate.reset();
  const h264::StreamSyntax syntax(format, next, 1);
  if (cap_of(next)) VbvLimits(format, next, syntax.fallback_bits());
  // Only an IDR picture could bring another level.
  if (const int level = h264::choose_level(format, h264::Tools(opened)).idc; syntax.level().idc > level) {
    throw UsageError(fmt::format(
        "that rate or buffer is past the stream's level, {}.{}: open the encoder with a higher peak_bitrate",
        level / 10, level % 10));
  }
}

}  // namespace vpipe
