#include "src/profile/trace_text.hpp"

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <charconv>

namespace vpipe {
namespace {

// Readers round microseconds to nanoseconds, so a slice ends this early, and an arrow starts this late.
constexpr std::int64_t kMarginNs = 2;
constexpr std::int64_t kShortestSliceNs = 4 * kMarginNs;

/// A GPU poses as a process and its tracks as threads, with ids above any of Linux's.
int process_id_of(int gpu) {
  return 10'000'000 + 1000 * gpu;
}

std::string without_namespaces(std::string name) {
  for (const std::string_view scope : {"vpipe::", "gpu::", "h264::", "(anonymous namespace)::"}) {
    for (auto at = name.find(scope); at != std::string::npos; at = name.find(scope))
      name.erase(at, scope.size());
  }
  return name;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return quoted + '"';
}

}  // namespace

TraceText::TraceText(int process_id, Clock::time_point origin) : process_id_(process_id), origin_(origin) {
  text_ = R"({"displayTimeUnit":"ns","traceEvents":[)"
          "\n"
          R"({"ph":"M","name":"process_name","args":{"name":"host"})";
  add_number(R"(,"pid":)", process_id);
  text_ += '}';
}

void TraceText::add(const TraceEvent& event) {
  Row& row = row_of(event.track);
  event.kind <= TraceEvent::Kind::kernel ? add_slice(event, row) : add_arrow(event, row);
}

TraceText::Row& TraceText::row_of(const Track& track) {
  const auto [row, is_new] = rows_.try_emplace({track.gpu, track.number});
  if (!is_new) return row->second;
  const bool is_host = track.gpu == kHost;
  const int process = is_host ? process_id_ : process_id_of(track.gpu);
  std::string& ids = row->second.ids;
  ids = R"(,"pid":)" + std::to_string(process) + R"(,"tid":)" +
        std::to_string(is_host ? track.number : process + track.number);
  if (!is_host) add_name("process_name", ids, "cuda:" + std::to_string(track.gpu));
  add_name("thread_name", ids, track.name);
  return row->second;
}

void TraceText::add_name(const char* of, std::string_view ids, std::string_view name) {
  text_.append(",\n").append(R"({"ph":"M","name":")").append(of).append("\"").append(ids);
  text_.append(R"(,"args":{"name":)").append(json_string(name)).append("}}");
}

void TraceText::add_slice(const TraceEvent& event, Row& row) {
  // A kernel may start before the last has ended, and the estimate of a GPU's clock moves.
  row.begin_ns = std::max(since_origin(event.begin), event.track.gpu == kHost ? 0 : row.end_ns);
  row.end_ns = std::max(since_origin(event.end), row.begin_ns + kShortestSliceNs);
  text_.append(",\n").append(R"({"ph":"X","name":)");
  text_.append(quoted(event.name, event.kind == TraceEvent::Kind::kernel));
  text_.append(R"(,"cat":")").append(event.category).append("\"").append(row.ids);
  add_time(R"(,"ts":)", row.begin_ns);
  add_time(R"(,"dur":)", row.end_ns - row.begin_ns - kMarginNs);
  if (event.stream >= 0) {
    add_number(R"(,"args":{"stream":)", event.stream);
    add_number(R"(,"frame":)", event.frame);
    if (event.frames >= 0) add_number(R"(,"frames":)", event.frames);
    text_ += '}';
  }
  text_ += '}';
}

void TraceText::add_arrow(const TraceEvent& event, const Row& row) {
  constexpr std::int64_t kFramesOfAStream = 1'000'000'000;
  using Kind = TraceEvent::Kind;
  text_.append(",\n").append(R"({"ph":")");
  text_ += event.kind == Kind::arrow_start ? 's' : event.kind == Kind::arrow_step ? 't' : 'f';
  text_.append(R"(","name":"frame","cat":"frame","bp":"e")").append(row.ids);
  add_number(R"(,"id":)", (event.stream + 1) * kFramesOfAStream + event.frame % kFramesOfAStream);
  add_time(R"(,"ts":)", row.begin_ns + kMarginNs);
  text_ += '}';
}

void TraceText::add_loss(Clock::time_point time, std::int64_t events) {
  text_.append(",\n").append(R"({"ph":"i","s":"p","name":"events left out")");
  add_number(R"(,"pid":)", process_id_);
  add_number(R"(,"tid":)", process_id_);
  add_time(R"(,"ts":)", since_origin(time));
  add_number(R"(,"args":{"events":)", events);
  text_ += "}}";
}

void TraceText::finish(std::int64_t lost_events) {
  add_number("\n],\"otherData\":{\"events_left_out\":", lost_events);
  text_ += "}}\n";
}

void TraceText::add_number(const char* key, std::int64_t number) {
  std::array<char, 24> digits{};
  text_.append(key).append(digits.data(), std::to_chars(digits.data(), &digits.back(), number).ptr);
}

/// In microseconds.
void TraceText::add_time(const char* key, std::int64_t ns) {
  add_number(key, ns / 1000);
  add_number("", 1000 + ns % 1000);
  text_[text_.size() - 4] = '.';
}

const std::string& TraceText::quoted(const char* name, bool is_mangled) {
  const auto [entry, is_new] = quoted_.try_emplace(name);
  if (is_new)
    entry->second = json_string(is_mangled ? without_namespaces(boost::core::demangle(name)) : name);
  return entry->second;
}

std::int64_t TraceText::since_origin(Clock::time_point time) const {
  return std::chrono::nanoseconds(time - origin_).count();
}

}  // namespace vpipe
