#include "io/base/text.hpp"

#include <spdlog/fmt/fmt.h>

#include "io/base/time.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {

std::string input_name(const std::string& input) {
  return input == "-" ? "standard input" : shown_name(input);
}

std::string seconds_text(std::int64_t microseconds) {
  return fmt::format("{:.1f} s", static_cast<double>(microseconds) / kSecond);
}

std::string size_text(int width, int height) {
  return std::to_string(width) + "x" + std::to_string(height);
}

}  // namespace vpipe::io
