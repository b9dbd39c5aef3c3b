// The iterated stencil in plain C++. gpu/stencil/ must match it exactly.

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <vector>

#include "src/analysis/planes.hpp"
#include "src/stencil/engine.hpp"

namespace vpipe::cpu {
namespace {

/// The application may have changed the rounding, or turned denormals off.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&callers_); }

 private:
  std::fenv_t callers_{};
};

void iterate_row(const float* above, const float* centre, const float* below, int width, float* result) {
  for (int x = 1; x < width - 1; ++x) {
    const float mean = ((above[x] + below[x]) + (centre[x - 1] + centre[x + 1])) * 0.25F;
    result[x] = std::isnan(mean) ? std::bit_cast<float>(0x7fffffff) : mean;
  }
}

class CpuStencil final : public StencilEngine {
 public:
  void run(const SamplePlane& plane, const MutableSamplePlane& result, int iterations,
           void* /*stream*/) override {
    above_.resize(plane.width);
    centre_.resize(plane.width);
    for (int y = 0; y < plane.height && result.data != plane.data; ++y)
      std::memcpy(row_of(result, y), row_of(plane, y), row_bytes(plane));
    const DefaultArithmetic arithmetic;
    for (int i = 0; i < iterations; ++i) iterate(result);
  }

 private:
  /// In place, with copies of the two rows that it has overwritten and still needs.
  void iterate(const MutableSamplePlane& plane) {
    const auto row = [&](int y) { return reinterpret_cast<float*>(row_of(plane, y)); };
    std::copy_n(row(0), plane.width, centre_.data());
    for (int y = 1; y < plane.height - 1; ++y) {
      above_.swap(centre_);
      std::copy_n(row(y), plane.width, centre_.data());
      iterate_row(above_.data(), centre_.data(), row(y + 1), plane.width, row(y));
    }
  }

  std::vector<float> above_;
  std::vector<float> centre_;
};

}  // namespace
}  // namespace vpipe::cpu

std::unique_ptr<vpipe::StencilEngine> vpipe::cpu_stencil() {
  return std::make_unique<cpu::CpuStencil>();
}
