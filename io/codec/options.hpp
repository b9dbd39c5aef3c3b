#pragma once

#include "io/base/ffmpeg.hpp"
#include "vpipe/codec.hpp"

namespace vpipe::io {

[[nodiscard]] bool is_x264(const AVCodec& codec);
[[nodiscard]] bool is_x265(const AVCodec& codec);

/// Whether the encoder's timestamps are a `CodecClock`'s, to hold a rate by. Otherwise they count frames.
[[nodiscard]] bool follows_timestamps(const AVCodec& codec, const VideoFormat& format,
                                      const Settings& settings);

[[nodiscard]] Codec::Abilities abilities_of(const AVCodec& codec, const Settings& settings);

/// Opens `codec` with those of its options that come nearest to `settings`.
[[nodiscard]] Owned<AVCodecContext> open_encoder(const AVCodec& codec, const VideoFormat& format,
                                                 const Settings& settings);

}  // namespace vpipe::io
