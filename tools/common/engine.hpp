#pragma once

#include "tools/common/options.hpp"
#include "vpipe/io/engine.hpp"

namespace vpipe::tools {

using io::Engine;

/// Returns the options for the first GPU that was named.
[[nodiscard]] io::EngineOptions engine_options(const EncodeOptions& options);

/// Returns the options for a run of that many `streams`, on all the GPUs that were named. A lone stream whose
/// GOPs cannot be shared among them gets the first GPU, and a note says why.
[[nodiscard]] io::EngineOptions engine_options(const EncodeOptions& options, std::size_t streams);

[[nodiscard]] inline Engine choose_engine(const EncodeOptions& options) {
  return io::choose_engine(engine_options(options, 1));
}

[[nodiscard]] inline Engine choose_engine(const BenchOptions& options) {
  return io::choose_engine(options.analyze ? engine_options(options)
                                           : engine_options(options, options.streams));
}

}  // namespace vpipe::tools
