#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vpipe::tools {

/// A key and its values as a command line has them. A true or false stands for a flag.
struct ConfigItem {
  std::string key;  ///< Its underscores are turned into hyphens.
  std::vector<std::string> values{};
  std::optional<bool> flag{};
};

using ConfigTable = std::vector<ConfigItem>;

struct ConfigFile {
  ConfigTable options{};
  std::vector<ConfigTable> cameras{};
};

/// Throws `UsageError` if it cannot be read or is not TOML. No message quotes it, since it holds passwords.
[[nodiscard]] ConfigFile read_config(const std::string& path);

/// The file's first line.
[[nodiscard]] std::string read_password(const std::string& path);

}  // namespace vpipe::tools
