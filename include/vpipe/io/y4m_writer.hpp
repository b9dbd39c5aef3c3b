#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::io {

/// Writes pictures that arrive in coding order as YUV4MPEG2, in display order.
class VPIPE_API Y4mWriter {
 public:
  /// Writes the header. `file` must outlive the writer.
  Y4mWriter(OutputFile& file, const VideoFormat& format);

  /// Copies picture number `frame`, counted from 0, and writes it once all earlier ones have come.
  void write(std::int64_t frame, const Picture& picture);

 private:
  using Bytes = std::vector<std::uint8_t>;

  OutputFile& file_;
  VideoFormat format_;
  std::int64_t next_ = 0;
  std::map<std::int64_t, Bytes> waiting_;
  Bytes spare_;
};

}  // namespace vpipe::io
