#pragma once

#include <cstdint>
#include <vector>

namespace vpipe {

/// Output i lies at input `start + i * step`.
struct Resampling {
  int inputs;
  int outputs;
  double start;
  double step;
};

/// Appends the records of an `AxisFilter`, and returns its taps. The filter widens with the step, so that it
/// removes what the output cannot hold; the input's edge is repeated, and each record's weights sum to 1.
int append_lanczos_filter(const Resampling& axis, int lobes, std::vector<std::int16_t>& records);

}  // namespace vpipe
