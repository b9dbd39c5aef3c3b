#include "src/hevc/tools.hpp"

namespace vpipe::hevc {

Tools::Tools(const Settings& settings)
    : CodingTools(settings),
      level(settings.level),
      vui(settings.vui),
      lossless(settings.lossless),
      chroma_qp_offset(settings.tune == Tune::ssim ? 0 : -2),
      lambda(28) {
  leaf_effort.sao = false;
  for (Effort* effort : {&p_effort, &b_effort, &leaf_effort}) effort->sao = effort->sao && !lossless;
}

}  // namespace vpipe::hevc
