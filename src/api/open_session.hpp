#pragma once

// This is where a stream gets its codec.

#include <memory>

#include "src/pipeline/stream.hpp"

namespace vpipe {

/// With no `codec`, the session runs our own encoder on the GPUs that `settings` name.
std::unique_ptr<Session> open_session(const VideoFormat& format, const Settings& settings,
                                      std::unique_ptr<Codec> codec);

/// One stream of our own encoder, on `Settings::gpu`.
std::unique_ptr<Stream> open_gpu_stream(const VideoFormat& format, const Settings& settings,
                                        const std::optional<Shard>& shard = std::nullopt);

/// Throws `UsageError` unless our own encoder can go from the settings that it was `opened` with to `next`.
void require_reachable(const VideoFormat& format, const Settings& opened, Settings next);

}  // namespace vpipe
