#pragma once

#include <exception>

#include "io/base/ffmpeg.hpp"
#include "io/mux/cover_boxes.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::io {

/// Has a muxer write to an `OutputFile`, so that no failed write goes unnoticed, as some do in libavformat.
class OutputIo {
 public:
  OutputIo() = default;
  OutputIo(const OutputIo&) = delete;
  OutputIo& operator=(const OutputIo&) = delete;

  /// The muxer writes to `file` from now on. Both must last while it does.
  void connect(AVFormatContext& muxer, OutputFile& file, CoverBoxes covers = {});

  /// Call it before the muxer writes its trailer.
  void expect_index();

  /// Ends a segment of a transport stream, after which the muxer starts the next with its tables.
  void flush_segment(AVFormatContext& muxer);

  /// Throws the `Error` of a write that failed.
  void throw_if_failed() const;

 private:
  template <class Work>
  int guarded(Work work) noexcept;

  OutputFile* file_ = nullptr;
  Owned<AVIOContext> context_;
  CoverBoxes covers_;
  std::exception_ptr error_;
};

}  // namespace vpipe::io
