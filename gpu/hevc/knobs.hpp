#pragma once
#include <cstdlib>
#include <sstream>
#include <string>
namespace vpipe::gpu::hevc {
inline void set_knobs(const PicturePlan& plan, PictureJob& job) {
  static const int kDefaults[] = {256, 16,  96,  2, 128, 3,   1,   1,   16,        80,        /*10*/ 64,
                                  40,  4,   72,  8, 320, 128, 900, 600, 160,       /*20*/ 64, 64,
                                  32,  256, 400, 1, 0,   64,  4,   128, /*30*/ 32, 16,        48};
  std::copy(std::begin(kDefaults), std::end(kDefaults), job.knob);
  const std::string text = std::getenv("K") ? std::getenv("K") : "";
  std::istringstream in(text);
  const char own = plan.idr() ? 'I' : plan.is_anchor() ? 'P' : plan.is_reference ? 'B' : 'L';
  for (std::string word; in >> word;) {
    if (const auto colon = word.find(':'); colon != word.npos) {
      if (word.substr(0, colon).find(own) == word.npos) continue;
      word = word.substr(colon + 1);
    }
    const std::string name = word.substr(0, word.find('='));
    const int value = std::stoi(word.substr(word.find('=') + 1));
#define F(x) \
  if (name == #x) job.effort.x = value;
    F(search_rounds)
    F(search_floor) F(small_search_floor) F(wavefront_side) F(halves) F(least_division_gain)
        F(transform_depth) F(least_log2_transform) F(intra_floor) F(intra_4x4_floor) F(intra_candidates)
            F(replans_keys) F(chroma) F(search_turns) F(search_starts) F(intra_chance) if (name == "lambda")
                job.lambda = value;
    if (isdigit(name[0])) job.knob[std::stoi(name)] = value;
  }
}
}  // namespace vpipe::gpu::hevc
