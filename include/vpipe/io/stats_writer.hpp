#pragma once

#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/encoder.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::io {

/// Writes CSV with a row for each packet. A figure that was not measured is an empty cell.
class VPIPE_API StatsWriter {
 public:
  /// Writes the header. `file` must outlive the writer.
  explicit StatsWriter(OutputFile& file);
  /// Writes the header with a further column `stage_NAME_us` for each of `Encoder::stage_names`.
  StatsWriter(OutputFile& file, std::vector<std::string> custom_stages);

  /// Writes the packet's row. Its `pts` is in the unit of `kPtsPerSecond`.
  void write(int stream, const Packet& packet);

 private:
  OutputFile& file_;
  std::vector<std::string> custom_stages_;
};

}  // namespace vpipe::io
