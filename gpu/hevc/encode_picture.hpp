#pragma once

#include "gpu/backend/encode_batch.hpp"
#include "gpu/hevc/common/stages.hpp"

namespace vpipe::gpu::hevc {

/// Launches every stage of a batch's pictures, from their QPs to their bytes, as far as the batch lets it.
/// `starts` says that this is the first call for the batch.
void encode_pictures(EncodeBatch& batch, const Pictures& all, bool starts);

}  // namespace vpipe::gpu::hevc
