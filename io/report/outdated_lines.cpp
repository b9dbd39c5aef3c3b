#include "io/report/outdated_lines.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

using Json = nlohmann::ordered_json;

std::string name_in(const Json& line, const char* field) {
  return line.contains(field) && line[field].is_string() ? line[field].get<std::string>() : "";
}

/// A byte that was not UTF-8 has become U+FFFD, so the name may be that of several files, and opens none.
bool is_garbled(const std::string& name) {
  return name.find("\uFFFD") != std::string::npos;
}

std::size_t hash_of_name(const Json& line, const char* field, const std::filesystem::path& folder) {
  const std::string name = name_in(line, field);
  return std::hash<std::string>()(is_garbled(name) ? line.dump()
                                                   : (folder / name).lexically_normal().string());
}

}  // namespace

void for_each_line(const std::string& path,
                   const std::function<void(std::size_t number, const std::string& text)>& take) {
  std::ifstream lines(path);
  std::string text;
  for (std::size_t number = 0; std::getline(lines, text); ++number) take(number, text);
  if (!lines.eof()) throw Error("cannot read " + path);
}

bool ends_within_a_line(const std::string& path) {
  std::ifstream file(path);
  return file.seekg(-1, std::ios::end) && file.get() != '\n';
}

OutdatedLines::OutdatedLines(const std::string& path) {
  struct Written {
    std::size_t output;
    std::size_t number;
    std::size_t target;
  };
  std::deque<Written> written;
  std::unordered_map<std::size_t, std::size_t> failures;  // By target, while nothing has followed.
  for_each_line(path, [&](std::size_t number, const std::string& text) {
    const Json line = Json::parse(text, nullptr, false);
    outdated_.push_back(!line.is_object());
    if (name_in(line, "target").empty()) return;
    const std::size_t target = hash_of_name(line, "target", here_);
    if (const auto failure = failures.extract(target)) outdated_[failure.mapped()] = true;
    if (name_in(line, "output").empty()) {
      failures[target] = number;
    } else {
      written.push_back({hash_of_name(line, "output", here_), number, target});
    }
  });
  std::ranges::sort(written, {}, [](const Written& line) { return std::pair(line.output, line.number); });
  for (std::size_t i = 1; i < written.size(); ++i) {
    const auto [output, number, target] = written[i];
    if (output != written[i - 1].output) continue;
    outdated_[written[i - 1].number] = true;
    redone_[target] = std::max(redone_[target], number);
  }
  are_none_ = std::ranges::count(outdated_, true) == 0 && !ends_within_a_line(path);
}

bool OutdatedLines::contain(std::size_t number, const std::string& text) const {
  if (number >= outdated_.size()) return false;  // It came since, on a file system with no locks.
  if (outdated_[number]) return true;
  const Json line = Json::parse(text);
  const std::string output = name_in(line, "output");
  const auto redone = redone_.find(hash_of_name(line, "target", here_));
  std::error_code unknown;
  return redone != redone_.end() && number < redone->second && !line.value("clip", Json()).is_null() &&
         !is_garbled(output) && !std::filesystem::exists(output, unknown) && !unknown;
}

}  // namespace vpipe::io
