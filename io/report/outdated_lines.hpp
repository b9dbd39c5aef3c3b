#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace vpipe::io {

/// Counts the lines from 0. Throws `Error` if the file cannot be read.
void for_each_line(const std::string& path,
                   const std::function<void(std::size_t number, const std::string& text)>& take);

[[nodiscard]] bool ends_within_a_line(const std::string& path);

/// The lines that `Manifest::compact` removes. Only what follows a line in the manifest can outdate it, so a
/// run that fails or is killed costs no line of a file that it has not replaced.
class OutdatedLines {
 public:
  explicit OutdatedLines(const std::string& path);

  [[nodiscard]] bool are_none() const { return are_none_; }
  [[nodiscard]] bool contain(std::size_t number, const std::string& text) const;

 private:
  std::filesystem::path here_ = std::filesystem::current_path();
  std::vector<bool> outdated_;
  /// By the hash of a target, the number of its last line that repeats an output.
  std::unordered_map<std::size_t, std::size_t> redone_;
  bool are_none_;
};

}  // namespace vpipe::io
