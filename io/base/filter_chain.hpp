#pragma once

#include <string>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Runs a row of libavfilter's filters. Failures are `Error`s that start with `failure`.
class FilterChain {
 public:
  struct Filter {
    const char* name;
    std::string options{};
  };

  /// The first filter is a buffer source, and the last a buffer sink.
  FilterChain(const std::vector<Filter>& filters, std::string failure);

  /// Has each audio frame but the last hold this many samples.
  void set_frame_size(int samples) { av_buffersink_set_frame_size(sink_, samples); }

  /// Empties `frame` into the chain; null ends it.
  void send(AVFrame* frame);

  /// Fills `frame`, which is empty; false if the chain needs more, or has ended.
  bool receive(AVFrame& frame);

 private:
  std::string failure_;
  Owned<AVFilterGraph> graph_ = own(avfilter_graph_alloc());
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
};

}  // namespace vpipe::io
