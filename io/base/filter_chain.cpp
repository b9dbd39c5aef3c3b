#include "io/base/filter_chain.hpp"

#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::io {

FilterChain::FilterChain(const std::vector<Filter>& filters, std::string failure)
    : failure_(std::move(failure)) {
  for (const auto& [name, options] : filters) {
    const AVFilter* filter = avfilter_get_by_name(name);
    if (filter == nullptr) throw Error(failure_ + ": this FFmpeg has no " + name + " filter");
    AVFilterContext* previous = sink_;
    check(avfilter_graph_create_filter(&sink_, filter, name, options.empty() ? nullptr : options.c_str(),
                                       nullptr, graph_.get()),
          failure_);
    if (previous == nullptr) source_ = sink_;
    if (previous != nullptr) check(avfilter_link(previous, 0, sink_, 0), failure_);
  }
  check(avfilter_graph_config(graph_.get(), nullptr), failure_);
}

void FilterChain::send(AVFrame* frame) {
  check(av_buffersrc_add_frame(source_, frame), failure_);
}

bool FilterChain::receive(AVFrame& frame) {
  const int status = av_buffersink_get_frame(sink_, &frame);
  if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return false;
  check(status, failure_);
  return true;
}

}  // namespace vpipe::io
