#include "io/base/notes.hpp"

#include <algorithm>

namespace vpipe::io {

Notes*& Notes::current() {
  thread_local Notes* notes = nullptr;
  return notes;
}

void Notes::add(const std::string& line) {
  constexpr std::size_t kMostLines = 64;
  const std::lock_guard lock(mutex_);
  if (lines_.size() < kMostLines && std::ranges::count(lines_, line) == 0) lines_.push_back(line);
}

std::vector<std::string> Notes::lines() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

void note(spdlog::level::level_enum level, const std::string& line) {
  spdlog::log(level, "{}", line);
  if (Notes* notes = Notes::current()) notes->add(line);
}

}  // namespace vpipe::io
