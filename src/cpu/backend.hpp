#pragma once

#include <memory>

#include "src/pipeline/backend.hpp"

namespace vpipe::cpu {

/// A backend for one stream, which analyses its frames on a worker thread of its own and does not encode.
std::shared_ptr<Backend> make_backend();

std::unique_ptr<BackendStream> open_stream(const StreamConfig& config);

}  // namespace vpipe::cpu
