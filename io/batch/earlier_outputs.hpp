#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/batch/find_inputs.hpp"
#include "vpipe/io/job_list.hpp"

namespace vpipe::io {

/// Tells the outputs of a request's earlier runs from the inputs that they lie among.
///
/// In a folder of their own, the outputs are the files whose names fit the pattern. Beside the inputs a name
/// is not enough, since a user's own file may have it. There a file must also be named after another input,
/// and be newer than a hidden stamp that the first run leaves. Only then may a later run replace it.
class EarlierOutputs {
 public:
  /// Takes them out of `found`, which is what the folder or glob `input` holds.
  void remove(const JobRequest& request, const std::string& input, std::vector<FoundInput>& found);

  /// Leaves the stamps that later runs will need.
  void stamp() const;

  /// These are no inputs, but nothing shows that vpipe wrote them, so they must not be replaced.
  std::vector<std::string> doubtful;

 private:
  void remove(const JobRequest& request, const std::string& pattern, const std::filesystem::path& root,
              std::vector<FoundInput>& found);

  std::vector<std::filesystem::path> stamps_;
};

}  // namespace vpipe::io
