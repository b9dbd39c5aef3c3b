#include "vpipe/device.hpp"

namespace vpipe {

std::string version() {
  return VPIPE_VERSION;
}

}  // namespace vpipe
