#pragma once

#include <stdexcept>

#include "vpipe/c/export.h"

namespace vpipe {

/// Every failure that vpipe reports. The message is one line that names the cause.
class VPIPE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Settings that are out of range or contradict each other, or a call made out of order.
class VPIPE_API UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace vpipe
