#pragma once

#include <spdlog/spdlog.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace vpipe::io {

/// Gathers what one job says that it changed or lost, for its manifest. Any thread may call it.
class Notes {
 public:
  /// While a scope exists, its thread's notes go to `notes`, which may be null.
  class Scope {
   public:
    explicit Scope(Notes* notes) : outer_(std::exchange(current(), notes)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current() = outer_; }

   private:
    Notes* outer_;
  };

  /// Returns where this thread's notes go, or null.
  [[nodiscard]] static Notes*& current();

  /// Keeps each of the first few different lines.
  void add(const std::string& line);
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

/// Logs a change or a loss, and adds it to the thread's notes whatever the log's level is.
void note(spdlog::level::level_enum level, const std::string& line);

template <class... Values>
void note_change(fmt::format_string<Values...> text, Values&&... values) {
  note(spdlog::level::info, fmt::format(text, std::forward<Values>(values)...));
}

template <class... Values>
void note_loss(fmt::format_string<Values...> text, Values&&... values) {
  note(spdlog::level::warn, fmt::format(text, std::forward<Values>(values)...));
}

}  // namespace vpipe::io
