#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "src/profile/trace_event.hpp"

namespace vpipe {

/// Turns events into Chrome's JSON trace format, a line for each, a piece at a time. A JSON library would be
/// too slow for 200,000 of them a second.
class TraceText {
 public:
  /// Times are written from `origin`.
  TraceText(int process_id, Clock::time_point origin);

  /// A GPU's track takes its slices in order, and one that begins too early is moved.
  void add(const TraceEvent& event);
  void add_loss(Clock::time_point time, std::int64_t events);
  void finish(std::int64_t lost_events);

  [[nodiscard]] std::string_view piece() const { return text_; }
  void forget_piece() { text_.clear(); }

 private:
  struct Row {
    std::string ids;  ///< Its process's and thread's, as members.
    // Of its last slice.
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
  };

  Row& row_of(const Track& track);
  void add_name(const char* of, std::string_view ids, std::string_view name);
  void add_slice(const TraceEvent& event, Row& row);
  void add_arrow(const TraceEvent& event, const Row& row);
  void add_number(const char* key, std::int64_t number);
  void add_time(const char* key, std::int64_t ns);
  const std::string& quoted(const char* name, bool is_mangled);
  [[nodiscard]] std::int64_t since_origin(Clock::time_point time) const;

  int process_id_;
  Clock::time_point origin_;
  std::string text_;
  std::map<std::pair<int, int>, Row> rows_;  ///< By GPU and number.
  std::unordered_map<const char*, std::string> quoted_;
};

}  // namespace vpipe
