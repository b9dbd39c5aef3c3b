#pragma once

#include "tests/support/encoding.hpp"

namespace vpipe::test {

/// Requires that the decoders' output equals the reconstruction. Also appends the stream to the file that
/// VPIPE_TEST_STREAMS names, to compare a GPU with the emulator. NVDEC takes a third of a second to open, so
/// it judges only some.
void require_conformance(const Encoded& encoded, const Video& video, bool with_nvdec = false);

/// The same for `encode(video, settings)`.
Encoded check_conformance(const Video& video, const Settings& settings, bool with_nvdec = false);

}  // namespace vpipe::test
