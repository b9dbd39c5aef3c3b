#pragma once

#include "gpu/backend/encode_batch.hpp"
#include "gpu/h264/common/stages.hpp"

namespace vpipe::gpu::h264 {

/// Launches every stage of a batch's pictures, from their QPs to their bytes, as far as the batch lets it.
/// `starts` says that this is the first call for the batch.
void encode_pictures(EncodeBatch& batch, const Pictures& all, bool starts);

/// The part of that which turns coded macroblocks into bytes in host memory.
void write_slices(const Pictures& pictures);

}  // namespace vpipe::gpu::h264
