#pragma once

// The RD costs of a lane's 4x4 block, in the units of src/lookahead/rd_model.hpp.

#include "gpu/warp/transform.cuh"
#include "src/lookahead/rd_model.hpp"

namespace vpipe::gpu {

template <int kRows>
VPIPE_DEVICE int squared_error_cost(const Rows<kRows>& a, const Rows<kRows>& b) {
  int sum = 0;
#pragma unroll
  for (int y = 0; y < kRows; ++y) sum = simt::add_squared_error(a.rows[y], b.rows[y], sum);
  return 16 * sum;
}

/// An `RdModel` that also prices a prediction, by transforming what it leaves.
class CostModel : public RdModel {
 public:
  CostModel() = default;
  VPIPE_DEVICE CostModel(int qp, ShareQ8 lambda_share) : RdModel(qp, lambda_share) {}

  using RdModel::coded_cost;

  VPIPE_DEVICE int coded_cost(const Block& source, const Block& prediction) const {
    Coefficients w;
    forward_transform(source, prediction, w);
    return coded_cost(w);
  }
};

}  // namespace vpipe::gpu
