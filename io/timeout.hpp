#pragma once

#include "vpipe/error.hpp"

namespace vpipe::io {

/// Written so that NaN fails.
inline void require_timeout(double seconds) {
  if (!(seconds > 0)) throw UsageError("the timeout must be more than 0 seconds");
}

}  // namespace vpipe::io
